# The devices on an MQTT broker. docs/how-to/connect-mqtt-devices.md explains it.
ecology: home
components:
  broker:
    use: mqtt
    with:
      host: "${MQTT_HOST:-localhost}"
      port: "${MQTT_PORT:-1883}"
      rooms: {kitchen: [kitchen/*, fridge door]}
      export: [watch-kitchen]   # a switch in Home Assistant
      devices:                  # those that announce nothing
        porch camera:
          room: porch
          availability: frigate/available
          keys:
            motion: {type: Motion, topic: frigate/porch/motion}
            people: {type: Quantity, topic: frigate/porch/person}
            detect: {type: Switch, topic: frigate/porch/detect/state, command: frigate/porch/detect/set}
tasks:
  # Any thermometer in the kitchen will do. One that is silent for an hour gives way to another.
  watch-kitchen: {want: [{type: Temperature, room: kitchen, max_age: 3600}], start: true}
