const list = { default: [] };
const FONT = 13; // pixels, as are the next
const MARGIN = 18;
const SMALLEST = 10; // below this, a room's name is turned if that makes it larger
const NEAR = 12; // centimetres within which a box and a ring are one thing
const ruler = document.createElement("canvas").getContext("2d");

const apart = (one, other) => Math.hypot(one.x - other.x, one.y - other.y);
const within = (low, value, high) => Math.max(low, Math.min(value, high));

// A panel may list its shapes in any order. Give each the key of the one that was at its place, so the focus stays on it.
let keys = 0;
function followed(shapes, earlier = []) {
  const free = new Set(earlier);
  const keyed = shapes.map((shape) => {
    let same = null;
    for (const each of free) {
      if (each.source === shape.source && apart(each, shape) < (same ? apart(same, shape) : 3 * NEAR)) same = each;
    }
    free.delete(same);
    return { ...shape, key: same?.key ?? keys++ };
  });
  return keyed.sort((one, other) => one.key - other.key);
}

export default {
  props: {
    box: Array, rooms: list, paths: list, views: list, scans: list, robots: list, boxes: list, rings: list,
    legend: list, notes: list, tasks: list,
  },
  emits: ["pick"],
  data: () => ({ size: [600, 400], family: "sans-serif", chosen: null }),
  mounted() {
    this.observer = new ResizeObserver(([{ contentRect }]) => {
      if (contentRect.width) this.size = [contentRect.width, contentRect.height];
    });
    this.observer.observe(this.$refs.sheet);
    document.fonts.ready.then(() => (this.family = getComputedStyle(this.$el).fontFamily));
  },
  unmounted() {
    this.observer.disconnect();
  },
  computed: {
    keyedBoxes() {
      return (this.lastBoxes = followed(this.boxes, this.lastBoxes));
    },
    keyedRings() {
      return (this.lastRings = followed(this.rings, this.lastRings));
    },
    radius() {
      return (this.size[0] < 500 ? 10 : 15) * this.unit;
    },
    floor() {
      return this.box ?? [0, 0, 100, 100];
    },
    // Centimetres to a pixel: text and markers keep their size on screen, however large the floor is.
    unit() {
      const [width, height] = this.size.map((each) => Math.max(1, each - 2 * MARGIN));
      return Math.max(this.floor[2] / width, this.floor[3] / height);
    },
    view() {
      const [width, height] = this.size.map((each) => each * this.unit);
      const [x, y] = [this.floor[0] + (this.floor[2] - width) / 2, this.floor[1] + (this.floor[3] - height) / 2];
      return { x, y, width, height };
    },
    // The longest round length that takes no more than 100 pixels.
    scale() {
      const decade = 10 ** Math.floor(Math.log10(this.unit));
      const metres = Number((decade * [5, 2, 1].find((each) => each * decade <= this.unit * 1.001)).toPrecision(1));
      return { metres, pixels: (100 * metres) / this.unit };
    },
    names() {
      return this.rooms.map((room) => {
        const fit = ({ width, height }) => Math.min(FONT * this.unit, height / 1.4, (0.9 * width) / this.ems(room.title));
        const plate = fit(room.plates[0]) >= SMALLEST * this.unit ? room.plates[0] : room.plates.at(-1);
        return { text: room.title, size: fit(plate), at: `translate(${plate.x} ${plate.y}) rotate(${plate.turn})` };
      });
    },
    // What was chosen, as it is now, and whatever else is drawn at its place.
    inspected() {
      const { kind, thing } = this.chosen ?? {};
      if (kind === "legend") return [{ title: thing.meaning, details: [], owners: thing.owners }];
      let found = kind ? this[kind].filter((each) => each.title === thing.title).slice(0, 1) : [];
      if (kind === "boxes" || kind === "rings") {
        const alike = this[kind].filter((each) => each.source === thing.source);
        const named = alike.filter((each) => each.title === thing.title);
        const nearest = alike.filter((each) => apart(each, thing) < 3 * NEAR).sort((a, b) => apart(a, thing) - apart(b, thing));
        const own = thing.title && named.length === 1 && kind === "boxes" ? named[0] : nearest[0];
        found = own ? [own, ...this[kind === "boxes" ? "rings" : "boxes"].filter((each) => apart(each, own) < NEAR)] : [];
      }
      return found.map((each) => ({ ...each, owners: [each.owner] }));
    },
  },
  methods: {
    ems(text, weight = 400) {
      ruler.font = `${weight} 100px ${this.family}`;
      return ruler.measureText(text).width / 100;
    },
    // A name goes beside its thing, and is moved or cut so that all of it is on the plan.
    tag(thing, rise) {
      const { unit, view } = this;
      const halfOf = (text) => (this.ems(text, 600) * FONT * unit) / 2 + 4 * unit;
      let text = thing.label.slice(0, 200);
      while (text.length > 1 && 2 * halfOf(text) > view.width) text = [...text].slice(0, -2).join("") + "…";
      const half = halfOf(text);
      const above = thing.y - rise * unit;
      const y = above - FONT * unit < view.y ? thing.y + rise * unit : above;
      return {
        x: within(view.x + half, thing.x, view.x + view.width - half) - thing.x,
        y: within(view.y + FONT * unit, y, view.y + view.height - FONT * unit) - thing.y,
        textContent: text,
      };
    },
    choose(kind, thing, event) {
      event.preventDefault();
      this.chosen = { kind, thing };
      this.opener = event.currentTarget;
      if (kind !== "legend" && kind !== "rooms") this.$nextTick(() => this.opener.scrollIntoView({ block: "nearest" }));
      if (thing.opens) this.$emit("pick", thing.opens);
    },
    control(kind, thing) {
      const choose = (event) => this.choose(kind, thing, event);
      return {
        role: "button",
        tabindex: 0,
        "aria-label": thing.label ? null : thing.title, // what has words on show goes by those
        "data-chosen": this.inspected.some((each) => each.details === thing.details) || null,
        onClick: choose,
        onKeydown: (event) => ["Enter", " "].includes(event.key) && !event.repeat && choose(event),
      };
    },
    close() {
      this.chosen = null;
      this.opener?.focus();
    },
  },
  template: `
    <div class="plan card" @keydown.esc="close">
      <div class="jobs" role="status">
        <div v-for="task in tasks" :key="task.name" class="job" :class="task.state" :title="task.words">
          <span class="strong">{{ task.name }} {{ task.state === "failed" ? "has" : "is" }} {{ task.state }}</span>
          <span class="words">{{ task.words }}</span>
        </div>
      </div>
      <div ref="sheet" class="sheet" v-show="box" :style="{ aspectRatio: floor[2] + ' / ' + floor[3] }">
        <svg :viewBox="[view.x, view.y, view.width, view.height].join(' ')" :style="{ '--unit': unit + 'px' }"
             role="group" aria-label="Floor plan">
          <polygon v-for="room in rooms" class="room" :points="room.points" v-bind="control('rooms', room)"/>
          <g class="backdrop" aria-hidden="true">
            <polygon v-for="view in views" class="view" :points="view"/>
            <slot/>
            <g v-for="scan in scans" class="scan" :class="{ stale: scan.faded }">
              <path :d="scan.dots"/><circle v-if="scan.origin" :cx="scan.origin.x" :cy="scan.origin.y" :r="4 * unit"/>
            </g>
            <polyline v-for="robot in robots" class="trail" :points="robot.trail"/>
            <polyline v-for="path in paths" class="path" :points="path"/>
            <text v-for="name in names" class="label" :transform="name.at" :style="{ fontSize: name.size + 'px' }">{{ name.text }}</text>
          </g>
          <circle v-for="ring in rings" class="target" :cx="ring.x" :cy="ring.y" :r="radius" @click="choose('rings', ring, $event)"/>
          <g v-for="each in keyedBoxes" :key="each.key" class="box" :class="{ stale: each.faded }" :transform="'translate(' + each.x + ' ' + each.y + ')'"
             v-bind="control('boxes', each)">
            <circle class="target" :r="0.8 * radius"/>
            <rect :x="-each.width / 2" :y="-each.height / 2" :width="each.width" :height="each.height" :style="{ fill: each.colour }"
                  :transform="'rotate(' + each.turn + ')'"/>
            <text v-if="each.label" v-bind="tag(each, 0)"/>
          </g>
          <circle v-for="ring in keyedRings" :key="ring.key" class="ring" :class="{ dashed: ring.dashed }" :style="{ stroke: ring.colour }"
                  :cx="ring.x" :cy="ring.y" :r="radius" v-bind="control('rings', ring)"/>
          <g v-for="robot in robots" :key="robot.name" class="robot" :class="{ stale: robot.faded }" :data-name="robot.name"
             :style="{ transform: 'translate(' + robot.x + 'px,' + robot.y + 'px)' }" v-bind="control('robots', robot)">
            <g class="marker" :transform="'scale(' + unit + ')'">
              <circle r="13"/>
              <path v-if="robot.turn !== null" d="M9 0-5 6-2 0-5-6z" :transform="'rotate(' + robot.turn + ')'"/>
            </g>
            <text v-bind="tag(robot, 24)"/>
          </g>
        </svg>
      </div>
      <div class="legend">
        <button v-for="entry in legend" :key="entry.shape + entry.meaning" v-bind="control('legend', entry)"
          ><svg viewBox="-9 -9 18 18" aria-hidden="true" :data-shape="entry.shape">
            <circle v-if="entry.shape.includes('ring')" r="7" class="key" :class="entry.shape" :style="{ stroke: entry.colour }"/>
            <g v-else-if="entry.shape.includes('robot')" class="marker" :class="entry.shape" transform="scale(.62)"
              ><circle r="13"/><path d="M9 0-5 6-2 0-5-6z"/></g>
            <polyline v-else-if="['path', 'trail'].includes(entry.shape)" :class="entry.shape" points="-8,4 -2,-4 2,4 8,-4"/>
            <polygon v-else-if="entry.shape === 'view'" class="view" points="-4,-7 4,-7 8,7 -8,7"/>
            <g v-else-if="entry.shape === 'scan'" class="dots"><path d="M-7 4h0M-3-1h0M2-3h0M7-3h0"/></g>
            <rect v-else x="-7" y="-7" width="14" height="14" :class="entry.shape + '-key'" :style="{ fill: entry.colour }"/>
          </svg>{{ entry.meaning }}</button>
        <span v-if="box" class="scale"><i :style="{ width: scale.pixels + 'px' }"></i>{{ scale.metres }} m</span>
      </div>
      <p v-for="note in notes.slice(0, 6)" class="note muted">{{ note }}</p>
      <div class="inspected" role="status" :class="{ open: inspected.length }">
        <section v-for="each in inspected">
          <div class="strong">{{ each.title }}</div>
          <dl v-if="each.details.length" class="pairs">
            <template v-for="[label, text] in each.details"><dt class="muted">{{ label }}</dt><dd>{{ text }}</dd></template>
          </dl>
          <div class="chips">
            <button v-for="owner in each.owners" class="chip" @click="$emit('pick', owner)">Inspect {{ owner }}</button>
          </div>
        </section>
        <button v-if="inspected.length" class="plain close" aria-label="Close these details" @click="close">✕</button>
      </div>
    </div>`,
};
