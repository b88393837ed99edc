export default {
  props: { hosts: { default: [] } },
  data: () => ({
    columns: [
      ["Round trip", "A call from this console that the process's event loop answers"],
      ["Sent/s", "Updates to other processes"],
      ["Received/s", "Updates from other processes"],
      ["Skipped", "Values that a newer one replaced before they were sent or read"],
      ["Missed", "Events that its readers lost"],
      ["Dropped", "Messages that were malformed"],
    ],
  }),
  template: `
    <div class="stack">
      <div v-for="host in hosts" :key="host.name" class="card host">
        <div class="head"><span class="title">{{ host.name }}</span><span v-if="host.lost" class="state lost">lost</span>
          <span class="muted">{{ host.rows.length }} {{ host.rows.length === 1 ? "process" : "processes" }}</span></div>
        <table>
          <thead><tr><th>Process</th><th v-for="[title, about] in columns" :title="about">{{ title }}</th></tr></thead>
          <tr v-for="row in host.rows" :key="row.key" :class="{ down: row.state }">
            <td><span class="strong">{{ row.device }}</span> <span class="muted">{{ row.members }}</span></td>
            <td v-if="row.state" :colspan="columns.length" class="why"><span class="state" :class="row.state">{{ row.state }}</span> {{ row.reason }}</td>
            <td v-else v-for="([title], index) in columns" :data-title="title"
                :class="{ muted: row.cells[index] === '0', bad: row.cells[index] === 'no answer' }">{{ row.cells[index] }}</td>
          </tr>
        </table>
      </div>
    </div>`,
};
