export default {
  props: { entries: { default: [] }, heading: Boolean, more: String },
  template: `
    <div class="timeline" v-if="entries.length">
      <div v-if="heading" class="heading">Failures and repairs</div>
      <div v-for="entry in entries" class="entry" :class="entry.kind">
        <span class="when">{{ entry.time }}</span>
        <div><span>{{ entry.words }}</span> <span v-if="entry.cause" class="muted cause">because {{ entry.cause }}</span></div>
      </div>
      <a v-if="more" :href="more">All failures and repairs</a>
    </div>`,
};
