# Try a component of your own in a simulated flat: peis up ecology.yaml
ecology: own-flat

components:
  world:      {use: sim-own-flat, with: {file: flat.yaml, speed: 4}}
  study-door: {use: sim-thing, device: world, with: {has: open}}

  rover-senses: {use: sim-senses, device: rover, with: {robot: rover}}
  rover-wheels: {use: sim-wheels, device: rover, with: {robot: rover}}
  rover-map:    {use: scan-navigability, device: rover, with: {robot: rover, radius: 0.16}}
  rover-goto:   {use: goto, device: rover, with: {robot: rover}}

  doorman: {use: "doorman:Doorman", with: {room: hall, door: study-door}}

tasks:
  welcome:
    start: true
    steps:
      - {want: [{type: Opening, thing: study-door}]}
      - {want: [{type: Going, of: rover, to: study}]}
