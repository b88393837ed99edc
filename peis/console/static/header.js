import { connection } from "/static/connection.js";

export default {
  props: { ecology: String, chips: Array, views: Array, health: String, colour: String, trouble: String, reload: String, past: Boolean },
  emits: ["travel"],
  data: () => ({ connection }),
  methods: {
    switchTheme() {
      Quasar.Dark.toggle();
      localStorage.setItem("peis-dark", Quasar.Dark.isActive);
    },
  },
  template: `
    <header>
      <span class="brand">peis</span>
      <span class="ecology">{{ ecology }}</span>
      <nav aria-label="Views">
        <a v-for="view in views" :key="view.title" :href="view.url" :aria-current="view.current ? 'page' : null">
          <q-icon :name="view.icon"/><span>{{ view.title }}</span></a>
      </nav>
      <span v-if="connection.wasLive && !connection.isLive" class="health state failed" role="alert">not connected</span>
      <a v-else-if="health" class="health state" :class="colour" :href="trouble">{{ health }}</a>
      <span v-else class="health"></span>
      <span v-for="chip in chips" class="chip">{{ chip }}</span>
      <button class="plain" title="Look at the past" aria-label="Look at the past" :aria-pressed="past" @click="$emit('travel')"><q-icon name="history"/></button>
      <a v-if="reload" class="plain" title="Reload the file" aria-label="Reload the file" :href="reload"><q-icon name="published_with_changes"/></a>
      <button class="plain" title="Light or dark" aria-label="Light or dark" @click="switchTheme"><q-icon name="contrast"/></button>
    </header>`,
};
