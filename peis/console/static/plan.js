const list = { default: [] };

export default {
  props: { box: { default: [0, 0, 100, 100] }, rooms: list, paths: list, views: list, robots: list, areas: list, boxes: list, rings: list, legend: list },
  emits: ["pick"],
  computed: {
    // Text and markers keep their size on screen, however large the floor is.
    unit() {
      return Math.max(this.box[2], this.box[3] * 1.4) / 700;
    },
  },
  template: `
    <div class="plan card">
      <svg :viewBox="box.join(' ')" :style="{ '--unit': unit + 'px' }">
        <polygon v-for="room in rooms" class="room" :points="room.points"/>
        <polygon v-for="view in views" class="view" :points="view"/>
        <image v-for="area in areas" v-bind="area" preserveAspectRatio="none"/>
        <text v-for="room in rooms" class="label" :x="room.x + 14 * unit" :y="room.y + 24 * unit">{{ room.name }}</text>
        <g v-for="each in boxes" class="box" :class="{ stale: each.faded }" :transform="'translate(' + each.x + ' ' + each.y + ')'"
           @click="each.opens && $emit('pick', each.opens)">
          <rect :x="-each.width / 2" :y="-each.height / 2" :width="each.width" :height="each.height" :style="{ fill: each.colour }"
                :transform="'rotate(' + each.turn + ')'"/>
          <text :y="4 * unit" :style="{ textAnchor: each.x > box[0] + 0.9 * box[2] ? 'end' : 'middle' }">{{ each.label }}</text>
        </g>
        <circle v-for="ring in rings" class="ring" :class="{ dashed: ring.dashed }" :style="{ stroke: ring.colour }"
                :cx="ring.x" :cy="ring.y" :r="17 * unit"/>
        <polyline v-for="robot in robots" class="trail" :points="robot.trail"/>
        <polyline v-for="path in paths" class="path" :points="path"/>
        <g v-for="robot in robots" :key="robot.name" class="robot" :class="{ stale: robot.stale }" :data-name="robot.name"
           :style="{ transform: 'translate(' + robot.x + 'px,' + robot.y + 'px)' }" @click="$emit('pick', robot.source)">
          <g :transform="'scale(' + unit + ')'">
            <circle r="14"/>
            <path v-if="robot.turn !== null" d="M9 0-5 6-2 0-5-6z" :transform="'rotate(' + robot.turn + ')'"/>
          </g>
          <text :y="-21 * unit">{{ robot.name }} · {{ robot.stale ? "stale" : robot.source }}</text>
        </g>
      </svg>
      <div class="legend muted">
        <span v-if="views.length" class="view">camera view</span>
        <span v-for="[meaning, colour] in legend" :style="{ '--mark': colour }">{{ meaning }}</span>
        <span v-if="paths.length" class="path">route</span>
        <span v-if="robots.length" class="trail">trail</span>
      </div>
    </div>`,
};
