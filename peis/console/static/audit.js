export default {
  props: { rows: { default: [] } },
  methods: {
    when: (time) => new Date(time * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" }),
  },
  template: `
    <div class="card audit" v-show="rows.length">
      <table>
        <thead><tr><th>When</th><th>Who</th><th>What</th><th>Outcome</th></tr></thead>
        <tbody><tr v-for="row in rows">
          <td><a :href="'/ecology?at=' + (row.time + 1).toFixed(3)" title="Show the ecology as it was then">{{ when(row.time) }}</a></td>
          <td>{{ row.who }}</td>
          <td><span class="code">{{ row.what }}</span> {{ row.value }}</td>
          <td :class="row.done ? 'muted' : 'bad'">{{ row.outcome }}</td>
        </tr></tbody>
      </table>
    </div>`,
};
