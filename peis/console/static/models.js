const COLOURS = ["#3b7be8", "#e8833a", "#2fae6e", "#d94f8a", "#8e63d9", "#c9b020", "#22b3c4", "#d1343c", "#8a6a4f", "#7d8896"];

export default {
  props: { models: { default: [] }, guesses: { default: {} } },
  methods: {
    x: (node, side) => 18 + 300 * side + 224 * node[0],
    y: (node) => 206 - 168 * node[1],
    colour: (kind) => (kind < 0 ? "var(--line)" : COLOURS[kind % COLOURS.length]),
    curve: (values) => values.map((value, index) => `${44 + (510 * index) / Math.max(1, values.length - 1)},${72 - 60 * value}`).join(" "),
    isFirst(model) {
      return this.models.find((each) => each.name === model.name) === model;
    },
  },
  template: `
    <div class="stack">
      <div v-for="model in models" class="card model" :key="model.name + model.method">
        <div class="head">
          <span class="title">{{ model.action }}</span>
          <span class="muted facts">{{ model.method }} · {{ model.episodes }} episodes · {{ model.classes }} classes</span>
          <span v-if="isFirst(model) && guesses[model.name]" class="chip guess">
            <i :style="{ background: colour(guesses[model.name][0]) }"></i>
            expects class {{ guesses[model.name][0] }}, {{ guesses[model.name][1] }}% sure</span>
        </div>
        <svg viewBox="0 0 560 226">
          <g v-for="(label, side) in ['How objects look', 'What they do']">
            <text :x="1 + 300 * side" y="13">{{ label }}</text>
            <rect :x="1 + 300 * side" y="22" width="258" height="202" rx="8"/>
          </g>
          <line v-for="[from, to, weight] in model.links" :stroke="colour(model.effects[to][2])" :opacity="0.06 + 0.2 * weight"
                :x1="x(model.objects[from], 0)" :y1="y(model.objects[from])" :x2="x(model.effects[to], 1)" :y2="y(model.effects[to])"/>
          <g v-for="(nodes, side) in [model.objects, model.effects]">
            <circle v-for="node in nodes" :cx="x(node, side)" :cy="y(node)" r="4.5" :fill="colour(node[2])">
              <title>class {{ node[2] }}</title></circle>
          </g>
        </svg>
        <svg viewBox="0 0 560 92">
          <path class="axis" d="M44 12H554M44 72H554"/>
          <text x="38" y="16" text-anchor="end">100%</text>
          <text x="38" y="76" text-anchor="end">0%</text>
          <text x="44" y="89">Predicted rightly, of the ten episodes before</text>
          <text x="554" y="89" text-anchor="end">now</text>
          <polyline :points="curve(model.curve)"/>
        </svg>
      </div>
    </div>`,
};
