# A webcam. Set CAMERA to a file or an rtsp:// address for another source. docs/how-to/add-a-camera.md explains it.
ecology: hall
components:
  camera: {use: camera, with: {source: "${CAMERA:-0}", room: hall, rate: 10, width: 640, loop: true}}
tasks:
  look: {want: [{type: Image, room: hall}], start: true}
