import Control from "/static/control.js";

const list = { default: [] };

export default {
  components: { Control },
  props: { name: String, readings: list, devices: list, tasks: list, hidden: Number },
  emits: ["pick"],
  template: `
    <section class="card room-card" :data-room="name">
      <h2 class="title">{{ name }}</h2>
      <div v-if="readings.length" class="readings">
        <button v-for="each in readings" :key="each.address" class="reading" :class="{ alarming: each.alarming }"
                :data-address="each.address" @click="$emit('pick', each.address)">
          <span class="shown" :class="{ unsure: !each.value }">{{ each.value || "unknown" }}</span>
          <span class="muted note">{{ each.label }}{{ each.age && ", " + each.age }}</span>
        </button>
      </div>
      <Control v-for="offer in devices" :key="offer.key" :offer="offer" brief @pick="$emit('pick', $event)"/>
      <div v-if="hidden" class="muted">{{ hidden }} more are under Tuples.</div>
      <div v-if="tasks.length" class="heading">Tasks</div>
      <Control v-for="offer in tasks" :key="offer.key" :offer="offer" brief/>
    </section>`,
};
