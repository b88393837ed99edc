export default {
  props: { rows: { default: [] }, selected: String },
  emits: ["pick", "toggle"],
  template: `
    <div class="rows" v-show="rows.length">
      <template v-for="(row, index) in rows" :key="row.address">
        <button v-if="row.key === undefined" class="owner" :aria-expanded="row.open" @click="$emit('toggle', row.address)">
          <q-icon :name="row.open ? 'expand_more' : 'chevron_right'"/>{{ row.name }}
          <span v-if="row.open && rows[index + 1]?.key === undefined" class="muted none">no tuples</span>
        </button>
        <button v-else class="tuple" :class="{ stale: row.stale, selected: row.address === selected }"
                :data-address="row.address" @click="$emit('pick', row.address)">
          <span class="key"><span class="code">{{ row.key }}</span> <span class="muted type">{{ row.type }}</span></span>
          <span class="value">{{ row.value }} <span class="muted">{{ row.unit }}</span></span>
          <span class="figure">
            <img v-if="row.picture" :src="row.picture" alt="">
            <svg v-else-if="row.spark" viewBox="0 0 92 22"><polyline :points="row.spark"/></svg>
          </span>
          <span class="age">{{ row.stale ? "stale, " : "" }}{{ row.age }}</span>
        </button>
      </template>
    </div>`,
};
