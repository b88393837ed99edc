# A simulated flat. Two robots have the same navigator and goal; each grounds navigability in its own body.
ecology: aisles

components:
  world:
    use: sim-home
    with: {scenario: aisles, seed: &seed "${PEIS_DEMO_SEED:-0}", speed: &speed "${PEIS_DEMO_SPEED:-2}"}
  rooms:
    use: rooms
    device: house
    with: {outlines: {living: [[0, 0], [3.4, 4.4]], kitchen: [[3.5, 0], [6.4, 2.2]], bedroom: [[3.5, 2.3], [6.4, 4.4]]}}

  low-senses: {use: sim-senses, device: low, with: {robot: low, seed: *seed, detector: false}}
  low-lidar:  {use: sim-lidar, device: low, with: {robot: low, seed: *seed}}
  low-wheels: {use: sim-wheels, device: low, with: {robot: low}}
  low-map:    {use: volume-navigability, device: low, with: {robot: low, radius: 0.16, height: 0.31}}
  low-goto:   {use: goto, device: low, with: {robot: low, places: &places {window: [1.7, 3.7]}}}

  tall-senses: {use: sim-senses, device: tall, with: {robot: tall, seed: *seed, detector: false}}
  tall-lidar:  {use: sim-lidar, device: tall, with: {robot: tall, seed: *seed}}
  tall-wheels: {use: sim-wheels, device: tall, with: {robot: tall}}
  tall-map:    {use: volume-navigability, device: tall, with: {robot: tall, radius: 0.22, height: 1.21}}
  tall-goto:   {use: goto, device: tall, with: {robot: tall, places: *places}}

tasks:
  low-there:  {want: [{type: Going, of: low, to: window}]}
  low-aside:  {want: [{type: Going, of: low, to: bedroom}]}
  tall-there: {want: [{type: Going, of: tall, to: window}]}
