const AFTER = 1; // seconds after a mark at which its effect has shown

export default {
  props: { at: Number, since: Number, until: Number, marks: { default: [] }, spans: Array, span: String, busy: Boolean, caveat: String },
  emits: ["turn", "span", "leave"],
  data: () => ({ wanted: null }), // the thumb follows the hand at once, and not the server's answers
  computed: {
    moment() {
      return this.wanted ?? this.at;
    },
    range() {
      return [Math.floor(Math.min(this.since, this.at)), Math.ceil(Math.max(this.until, this.at))];
    },
    passed() {
      return this.marks.filter((mark) => mark.time <= this.moment);
    },
    earlier() {
      return this.marks.findLast((mark) => this.after(mark) < this.moment - 0.01);
    },
    later() {
      return this.marks.find((mark) => this.after(mark) > this.moment + 0.01);
    },
  },
  watch: {
    at(at) {
      if (!at || Math.abs(at - this.wanted) < 0.01) this.wanted = null;
    },
  },
  methods: {
    when: (time) => new Date(time * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" }),
    local: (time) => new Date(time * 1000 - new Date(time * 1000).getTimezoneOffset() * 60_000).toISOString().slice(0, 19),
    left(time) {
      return (100 * (time - this.range[0])) / (this.range[1] - this.range[0] || 1) + "%";
    },
    after(mark) {
      const next = this.marks.find((each) => each.time > mark.time + 0.01);
      return Math.min(mark.time + AFTER, next ? (mark.time + next.time) / 2 : Infinity);
    },
    leave() {
      document.querySelector(".content").focus({ preventScroll: true }); // as this button is about to go
      this.$emit("leave");
    },
    turn(time) {
      if (!(time > 0) || Math.abs(time - this.moment) < 0.01) return;
      this.wanted = time;
      this.$emit("turn", time);
    },
  },
  template: `
    <section v-if="at" class="past" aria-label="The past" :aria-busy="busy || wanted !== null">
      <div class="toolbar">
        <label class="chips strong">As it was on
          <input type="datetime-local" step="1" :value="local(moment)" @change="turn(new Date($event.target.value) / 1000)"></label>
        <div class="chips">
          <label class="chips">The last
            <select :value="span" @change="$emit('span', $event.target.value)"><option v-for="each in spans">{{ each }}</option></select></label>
          <button class="button" aria-label="Previous event" :aria-disabled="!earlier" @click="earlier && turn(after(earlier))"><q-icon name="skip_previous"/></button>
          <button class="button" aria-label="Next event" :aria-disabled="!later" @click="later && turn(after(later))"><q-icon name="skip_next"/></button>
          <button class="button primary" @click="leave">Back to now</button>
        </div>
      </div>
      <div class="marks" aria-hidden="true">
        <span v-for="mark in marks" class="mark" :class="mark.kind" :style="{ left: left(mark.time) }"
              :title="when(mark.time) + ' ' + mark.words" @click="turn(after(mark))"/>
      </div>
      <input type="range" aria-label="Time" :aria-valuetext="when(moment)" :min="range[0]" :max="range[1]" step="any" :value="moment"
             @input="turn(+$event.target.value)">
      <div class="toolbar muted note"><span>{{ when(range[0]) }}</span><span>{{ when(range[1]) }}</span></div>
      <div class="toolbar">
        <span v-if="caveat" class="bad">{{ caveat }}</span>
        <span v-for="mark in passed.slice(-1)" class="entry grow" :class="mark.kind">
          {{ when(mark.time) }}: {{ mark.words }}<span v-if="mark.cause" class="muted">, because {{ mark.cause }}</span></span>
        <span class="key muted"><span v-for="kind in ['failure', 'repair', 'command']"><span class="mark" :class="kind"/>{{ kind }}</span></span>
      </div>
    </section>`,
};
