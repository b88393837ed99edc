ecology: make-way

components:
  world:        {use: sim-own-flat, with: {file: flat.yaml}}
  tracker:      {use: sim-walker, device: world, with: {person: resident, at: [0.6, 1.5]}}
  kitchen-lamp: {use: "lamp:Lamp", device: home, with: {room: kitchen}}
  bedroom-lamp: {use: "lamp:Lamp", device: home, with: {room: bedroom}}

  heading: {use: destination, device: home, with: {person: resident, doorways: [[7, 2], [3.5, 4]]}}
  lights:  {use: lighting, device: home, each: room}

  rover-senses: {use: sim-senses, device: rover, with: {robot: rover}}
  rover-wheels: {use: sim-wheels, device: rover, with: {robot: rover}}
  rover-map:    {use: scan-navigability, device: rover, with: {robot: rover, radius: 0.16}}
  rover-goto:   {use: goto, device: rover, with: {robot: rover}}
  rover-aside:  {use: make-way, device: rover, with: {robot: rover}}

tasks:
  foresee:  {want: [{type: Destination, of: resident}], start: true}
  light:    {each: room, want: [{type: Lighting, room: <room>}], start: true}
  courtesy: {want: [{type: MakingWay, of: rover}], start: true}
