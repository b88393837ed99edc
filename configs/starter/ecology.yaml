# yaml-language-server: $schema=ecology.schema.json
ecology: home

components:
  wall:  {use: myhome:Thermometer, with: {room: kitchen}, cost: 1}
  spare: {use: myhome:Thermometer, with: {room: kitchen}, cost: 5}
  stat:  {use: myhome:Thermostat}
  computer: {use: host}

tasks:
  warm: {want: [{type: Heating, room: kitchen}], start: true}

history: {keep: 90d}
