ecology: default
components:
  wall: {use: parts:Thermometer, uses: [bus]}
  spare: {use: parts:Thermometer, cost: 5}
tasks:
  warm: {want: [{type: Heating, room: kitchen}], start: true}
