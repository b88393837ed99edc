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
        <div class="head"><span class="title">{{ host.name }}</span>
          <span class="muted">{{ host.rows.length }} {{ host.rows.length === 1 ? "process" : "processes" }}</span></div>
        <table>
          <thead><tr><th>Process</th><th v-for="[title, about] in columns" :title="about">{{ title }}</th></tr></thead>
          <tr v-for="row in host.rows" :key="row.key" :class="{ silent: row.silent }">
            <td><span class="strong">{{ row.device }}</span> <span class="muted">{{ row.members }}</span></td>
            <td v-for="(cell, index) in row.cells" :data-title="columns[index][0]" :class="{ muted: cell === '0' }">{{ cell }}</td>
          </tr>
        </table>
      </div>
    </div>`,
};
