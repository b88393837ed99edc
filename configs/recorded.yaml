# Something to record: peis record host.mcap 'computer/**' --seconds 10. docs/how-to/record-and-replay.md explains it.
ecology: recorded
components:
  computer: {use: host, with: {of: computer, period: 0.5}}
