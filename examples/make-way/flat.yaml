rooms:
  living:  [[0, 0], [7, 4]]
  kitchen: [[7, 0], [10, 4]]
  bedroom: [[0, 4], [7, 7]]
doors:
  kitchen-door: {at: [7, 2]}
  bedroom-door: {at: [3.5, 4]}
robots:
  rover: {at: [6.3, 2], heading: 135}
sensors:
  kitchen-motion: {motion: kitchen}
  bedroom-motion: {motion: bedroom}
