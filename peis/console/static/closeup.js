export default {
  props: { facts: Object },
  computed: {
    plot() {
      const series = this.facts.series;
      if (series.length < 2) return null;
      const numbers = series.map((each) => each[1]);
      const [low, high, span] = [Math.min(...numbers), Math.max(...numbers), Math.max(10, -series[0][0])];
      const y = (number) => (high > low ? 104 - (96 * (number - low)) / (high - low) : 56);
      // A value holds until the next one comes, so the line is drawn in steps.
      const steps = series.map(([at, number], index) => (index ? "H" : "M") + (356 + (304 * at) / span) + (index ? "V" : ",") + y(number));
      const short = (number) => +number.toPrecision(4);
      return { path: steps.join("") + "H356", low: short(low), high: short(high), span: Math.round(span) };
    },
  },
  template: `
    <div class="closeup card" v-if="facts" :class="{ stale: facts.stale }">
      <div class="head"><span class="code strong grow">{{ facts.key }}</span>
        <span class="age">{{ facts.stale ? "stale, " : "" }}{{ facts.age }}</span></div>
      <img v-if="facts.picture" :src="facts.picture" alt="">
      <div class="value" :class="{ large: facts.value.length < 16 }">{{ facts.value }} <span class="muted">{{ facts.unit }}</span></div>
      <svg v-if="plot" viewBox="0 0 360 126">
        <path class="axis" d="M52 8H356M52 104H356"/>
        <text x="46" y="12" text-anchor="end">{{ plot.high }}</text>
        <text x="46" y="108" text-anchor="end">{{ plot.low }}</text>
        <text x="52" y="122">{{ plot.span }} s ago</text>
        <text x="356" y="122" text-anchor="end">now</text>
        <path class="line" :d="plot.path"/>
      </svg>
    </div>`,
};
