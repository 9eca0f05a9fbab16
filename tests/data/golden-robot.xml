<mujoco>
  <compiler angle="radian"/>
  <default>
    <joint range="-1.5 2" armature="0.05" frictionloss="0.2"/>
    <geom type="box" size="0.03 0.05 0.08" pos="0.01 -0.02 0.07" euler="0.2 0.3 0.1"/>
  </default>
  <worldbody>
    <body name="base" pos="0 0 1"><freejoint/><geom name="base" mass="3"/>
      <body name="arm" pos="0.3 0 0">
        <joint name="j0" axis="1 0 0"/><joint name="j1" axis="0 1 0" range="-0.8 0.6"/><geom name="arm" mass="1.5"/>
      </body>
      <body name="leg" pos="0 0.3 0">
        <joint name="j2" axis="1 0 0" armature="0.02"/><joint name="j3" axis="0 1 0"/><geom name="leg" mass="0.7"/>
        <body name="toe" pos="0 0.3 0"><joint name="j4"/><geom name="toe" mass="0.2"/></body>
      </body>
    </body>
  </worldbody>
  <tendon>
    <fixed name="cord" stiffness="2" damping="0.5" range="-1 1.5" springlength="0.1"><joint joint="j4" coef="1"/></fixed>
  </tendon>
  <actuator><position name="winch" tendon="cord"/></actuator>
</mujoco>
