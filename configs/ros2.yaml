# Our navigator on a ROS 2 base. `peis task start clean` makes it drive. docs/how-to/connect-a-real-robot.md explains it.
ecology: lab
components:
  ros:
    use: ros2
    with:
      robot: turtle
      subscribe: {/odom: Odometry, /scan: LaserScan}
      publish: {/cmd_vel: "${CMD_VEL:-Twist}"}   # or TwistStamped
      services: {/motor_power: SetBool}
  navigator: {use: navigator, with: {robot: turtle, radius: 0.15, speed: 0.2}}
tasks:
  clean: {want: [{type: Cleaning, of: turtle}]}
