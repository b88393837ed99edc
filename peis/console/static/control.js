// The one control for every command. It draws the device's own state, and never what was asked of it.
import { inBrief, isRecent, isRepeat, onScreen, outcomes, send } from "/static/commands.js";
import { connection } from "/static/connection.js";
import Outcome from "/static/outcome.js";

export default {
  components: { Outcome },
  props: { offer: Object, brief: Boolean },
  emits: ["pick"],
  data: () => ({ connection, drafts: {}, isDragged: false, confirmed: {} }),
  computed: {
    outcome() {
      const outcome = outcomes.get(this.offer.key);
      if (outcome?.state !== "confirmed") return outcome;
      if (this.offer.is_message && !outcome.words) return null; // its card shows what came of it
      const isOutdated = this.confirmed.id === outcome.id && this.confirmed.isOutdated;
      return !isOutdated && (isRecent(outcome) || outcome.verb === "call" && outcome.words && !this.brief) ? outcome : null;
    },
    isKnown() {
      return Boolean(this.offer.state) && (connection.isLive || !connection.wasLive);
    },
    isSwitch() {
      return typeof this.offer.is_on === "boolean";
    },
    buttons() {
      const isIdleSlider = this.offer.is_slider && !(0 in this.drafts && !this.isDragged && !this.isPending);
      return this.isSwitch || isIdleSlider ? [] : this.offer.choices;
    },
    isPending() {
      return this.outcome?.state === "pending";
    },
  },
  watch: {
    "offer.key": {
      immediate: true,
      handler(key, earlier) {
        this.count(key, 1);
        this.count(earlier, -1);
        this.drafts = {};
      },
    },
    // A confirmation must not stand beside a state that it did not bring about.
    "offer.state"() {
      const outcome = outcomes.get(this.offer?.key);
      if (outcome?.state !== "confirmed") return;
      const hasArrived = this.confirmed.id === outcome.id && this.confirmed.hasArrived;
      this.confirmed = { id: outcome.id, hasArrived: true, isOutdated: hasArrived || Date.now() > outcome.time + 1500 };
    },
  },
  unmounted() {
    this.count(this.offer?.key, -1);
  },
  methods: {
    count(key, by) {
      const counts = this.brief ? inBrief : onScreen;
      if (key) counts.set(key, (counts.get(key) ?? 0) + by);
    },
    textOf(index) {
      return index in this.drafts ? this.drafts[index] : this.offer.fields[index].text;
    },
    async press(choice, event) {
      if (isRepeat(event, `${this.offer.key} ${choice.label}`)) return;
      const { key, fields } = this.offer;
      const entries = fields.map(({ path, label, kind, is_nullable, is_optional }, index) => {
        return { path, label, kind, is_nullable, is_optional, text: this.textOf(index) };
      });
      const typed = fields.length === 1 && choice.command.verb === "set" && !fields[0].is_secret;
      const title = typed ? `${choice.title} to ${entries[0].text ?? "None"}` : choice.title;
      const sent = { ...this.drafts };
      const outcome = await send(key, { ...choice, title }, entries);
      const follows = outcome?.state === "confirmed" && (choice.command.verb !== "call" || this.offer?.is_message);
      fields.forEach((field, index) => {
        const isSpent = follows || this.offer?.is_slider && (outcome || choice.asks) || (outcome && field.is_secret);
        if (isSpent && this.drafts[index] === sent[index]) delete this.drafts[index];
      });
    },
    release(event) {
      if (!this.isDragged) return;
      this.isDragged = false;
      if (0 in this.drafts) this.press(this.offer.choices[0], event);
    },
  },
  template: `
    <form v-if="offer && (offer.label || offer.choices.length || outcome)" class="control" :data-key="offer.key"
          :class="{ brief, labelled: offer.label, filled: offer.fields.length, lone: offer.state !== null && offer.fields.length === 1 }"
          :aria-label="offer.label || null" :aria-busy="isPending" novalidate @submit.prevent>
      <div v-if="offer.label" class="what">
        <button v-if="offer.opens" type="button" class="name" @click="$emit('pick', offer.opens)">{{ offer.label }}</button>
        <span v-else class="name">{{ offer.label }}</span>
        <span v-if="offer.note" class="muted note" :title="offer.note">{{ offer.note }}</span>
      </div>
      <span v-if="offer.state !== null" class="shown" :class="{ unsure: !isKnown }">{{ isKnown ? offer.state : "unknown" }}</span>
      <button v-if="isSwitch" type="button" role="switch" class="switch" :class="{ unsure: !isKnown }" :aria-label="offer.label"
              :aria-checked="offer.is_on" :disabled="!connection.isLive" @click="press(offer.choices[0], $event)"/>
      <input v-if="offer.is_slider" type="range" :aria-label="offer.label" :class="{ unsure: !isKnown && !(0 in drafts) }"
             :min="offer.fields[0].bounds[0]" :max="offer.fields[0].bounds[1]" :value="textOf(0) || 0" :disabled="!connection.isLive"
             @input="drafts[0] = $event.target.value" @pointerdown="isDragged = true" @keydown="isDragged = false"
             @change="release" @keydown.enter.prevent="0 in drafts && press(offer.choices[0], $event)">
      <div v-else v-for="(field, index) in offer.fields" :key="field.label" class="field" :class="field.kind">
        <label>
          <span class="caption">{{ field.label }}{{ field.hint && " (" + field.hint + ")" }}</span>
          <input v-if="field.kind === 'boolean'" type="checkbox" :checked="textOf(index) === 'true'"
                 @change="drafts[index] = String($event.target.checked)">
          <select v-else-if="field.kind === 'choice'" :value="textOf(index) ?? ''"
                  @change="drafts[index] = $event.target.value || (field.is_nullable ? null : '')">
            <option v-if="field.is_nullable" value="">None</option>
            <option v-else-if="field.is_optional || !textOf(index)" value=""></option>
            <option v-for="[json, words] in field.choices" :value="json">{{ words }}</option>
          </select>
          <textarea v-else-if="field.text?.includes('\\n')" :value="textOf(index) ?? ''" @input="drafts[index] = $event.target.value"/>
          <input v-else :type="field.is_secret ? 'password' : 'text'" :value="textOf(index) ?? ''" autocomplete="off"
                 autocapitalize="off" spellcheck="false" :placeholder="textOf(index) === null ? 'None' : field.is_optional ? 'left out' : ''"
                 @input="drafts[index] = $event.target.value">
        </label>
        <label v-if="field.is_nullable && field.kind !== 'choice'" class="none">
          <input type="checkbox" :checked="textOf(index) === null" @change="drafts[index] = $event.target.checked ? null : ''">None
        </label>
      </div>
      <div v-if="buttons.length" class="buttons">
        <button v-for="(choice, index) in buttons" :key="index" :type="offer.fields.length && !index ? 'submit' : 'button'"
                class="button" :class="{ primary: choice.is_primary }" :disabled="!connection.isLive"
                @click="press(choice, $event)">{{ choice.label }}</button>
      </div>
      <div class="status" role="status"><Outcome v-if="outcome" :of="offer.key" :outcome="outcome"/></div>
    </form>`,
};
