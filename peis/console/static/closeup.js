export default {
  props: { facts: Object },
  emits: ["span"],
  template: `
    <div class="closeup card" v-if="facts" :class="{ stale: facts.stale }">
      <div class="head"><span class="code strong grow">{{ facts.key }}</span>
        <span class="age">{{ facts.stale ? "stale, " : "" }}{{ facts.age }}</span></div>
      <img v-if="facts.picture" :src="facts.picture" alt="">
      <div class="value" :class="{ large: facts.value.length < 16 }">{{ facts.value }} <span class="muted">{{ facts.unit }}</span></div>
      <template v-if="facts.plot">
        <svg viewBox="0 0 360 138" role="img" :aria-label="'A plot from ' + facts.plot.low + ' to ' + facts.plot.high">
          <path class="axis" d="M0 18H360M0 106H360"/>
          <path class="band" :d="facts.plot.band"/>
          <path class="line" :d="facts.plot.line"/>
          <text class="high" y="12">{{ facts.plot.high }}</text>
          <text class="low" y="120">{{ facts.plot.low }}</text>
          <text y="136">{{ facts.plot.start }} before</text>
          <text x="360" y="136" text-anchor="end">{{ facts.plot.end }}</text>
        </svg>
        <label v-if="facts.plot.spans.length" class="chips muted">The last
          <select :value="facts.plot.span" @change="$emit('span', $event.target.value)">
            <option v-for="each in facts.plot.spans">{{ each }}</option></select></label>
      </template>
    </div>`,
};
