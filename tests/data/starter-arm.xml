<mujoco>
  <worldbody>
    <body name="base"><geom size="0.05"/>
      <body name="arm" pos="0 0 0.2"><joint name="lift" axis="0 1 0" range="-90 90"/><geom size="0.05" pos="0.2 0 0"/>
        <body pos="0.3 0.05 0"><joint name="left" type="slide" axis="0 1 0" range="0 0.04"/><geom size="0.01"/></body>
        <body pos="0.3 -0.05 0"><joint name="right" type="slide" axis="0 -1 0" range="0 0.04"/><geom size="0.01"/></body>
      </body>
    </body>
  </worldbody>
  <tendon><fixed name="both"><joint joint="left" coef="0.5"/><joint joint="right" coef="0.5"/></fixed></tendon>
  <actuator>
    <position name="shoulder" joint="lift" kp="50" dampratio="1"/>
    <position name="grip" tendon="both" kp="20" ctrlrange="0 0.04"/>
  </actuator>
</mujoco>
