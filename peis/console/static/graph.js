export default {
  props: { size: { default: [0, 0, 0, 0] }, nodes: { default: [] }, edges: { default: [] }, selected: String },
  emits: ["pick"],
  data: () => ({ hovered: null }),
  methods: {
    // Names often differ only at their ends.
    cut: (text, most) => (text.length > most ? text.slice(0, most / 2 - 1) + "…" + text.slice(-most / 2) : text),
    pick(node, event) {
      if (!(event.detail > 1)) this.$emit("pick", node.name); // a second click would land inside the group
    },
  },
  template: `
    <div class="graph" :class="{ crowded: nodes.length > 100 }" v-show="nodes.length">
      <svg :viewBox="'0 0 ' + size[0] + ' ' + size[1]"
           :style="{ maxWidth: size[0] * 1.1 + 'px', minWidth: size[0] * 0.7 + 'px' }">
        <marker id="arrow" viewBox="0 0 8 8" refX="7" refY="4" markerWidth="9" markerHeight="9"
                markerUnits="userSpaceOnUse" orient="auto"><path d="M0 0 8 4 0 8z" fill="context-stroke"/></marker>
        <g v-for="edge in edges" :key="edge.name" class="edge" :data-link="edge.name"
           :class="[edge.kind, { near: hovered && edge.ends.includes(hovered.name) }]">
          <title>{{ edge.name }}</title>
          <path :d="edge.path" marker-end="url(#arrow)"/>
          <text :x="edge.x" :y="edge.y + 4">{{ edge.rate }}</text>
        </g>
        <g v-for="node in nodes" :key="node.name" class="node" :data-name="node.name" tabindex="0" role="button"
           :class="[node.state, { group: node.name[0] === '/', selected: node.name === selected, near: hovered && hovered.device === node.device }]"
           :style="{ transform: 'translate(' + (node.x - size[2] / 2) + 'px,' + (node.y - size[3] / 2) + 'px)' }"
           @click="pick(node, $event)" @keydown.enter="pick(node, $event)" @keydown.space.prevent="pick(node, $event)"
           @mouseenter="hovered = node" @mouseleave="hovered = null">
          <title>{{ node.label }}: {{ node.caption }}{{ node.reason && ", " + node.reason }}</title>
          <rect v-if="node.name[0] === '/'" x="5" y="5" :width="size[2]" :height="size[3]" rx="10"/>
          <rect :width="size[2]" :height="size[3]" rx="10"/>
          <text x="12" y="22" class="name">{{ cut(node.label, 18) }}</text>
          <circle cx="16" cy="36" r="3.5"/>
          <text x="25" y="40" class="caption">{{ cut(node.caption, 24) }}</text>
        </g>
      </svg>
    </div>`,
};
