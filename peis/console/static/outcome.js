import { force, isRepeat, mayForce, outcomes, spell } from "/static/commands.js";
import { connection } from "/static/connection.js";

export default {
  props: { of: String, outcome: Object, titled: Boolean },
  data: () => ({ connection }),
  methods: {
    spell,
    mayForce,
    force(event) {
      if (!isRepeat(event, this.of)) force(this.of);
    },
    dismiss(event) {
      if (!isRepeat(event, "dismiss")) outcomes.delete(this.of);
    },
  },
  template: `
    <div class="outcome" :class="outcome.state">
      <span class="grow"><span v-if="titled" class="deed">{{ outcome.title + " " }}</span>{{ spell(outcome) }}</span>
      <button v-if="mayForce(outcome)" type="button" class="button" :disabled="!connection.isLive" @click="force">Force it</button>
      <button v-if="outcome.state !== 'pending'" type="button" class="plain" aria-label="Dismiss" @click="dismiss"><q-icon name="close"/></button>
    </div>`,
};
