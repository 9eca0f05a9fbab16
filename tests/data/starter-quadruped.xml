<mujoco>
  <default>
    <joint axis="0 1 0" range="-150 150" armature="0.01"/>
    <motor ctrlrange="-20 20"/>
    <default class="limb"><geom type="capsule" size="0.012" fromto="0 0 0 0 0 -0.16" mass="0.3"/></default>
    <default class="paw"><geom size="0.025" pos="0 0 -0.16" mass="0.05"/></default>
  </default>
  <worldbody>
    <body name="trunk" pos="0 0 0.4">
      <freejoint/>
      <geom type="box" size="0.2 0.08 0.04" mass="6"/>
      <body name="a upper" pos="0.18 0.1 0">
        <joint name="a side" axis="1 0 0" range="-40 40"/><joint name="a hip"/><geom class="limb"/>
        <body name="a lower" pos="0 0 -0.16"><joint name="a knee"/><geom class="limb"/><geom class="paw"/></body>
      </body>
      <body name="b upper" pos="-0.18 0.1 0">
        <joint name="b side" axis="1 0 0" range="-40 40"/><joint name="b hip"/><geom class="limb"/>
        <body name="b lower" pos="0 0 -0.16"><joint name="b knee"/><geom class="limb"/><geom class="paw"/></body>
      </body>
      <body name="c upper" pos="0.18 -0.1 0">
        <joint name="c side" axis="1 0 0" range="-40 40"/><joint name="c hip"/><geom class="limb"/>
        <body name="c lower" pos="0 0 -0.16"><joint name="c knee"/><geom class="limb"/><geom class="paw"/></body>
      </body>
      <body name="d upper" pos="-0.18 -0.1 0">
        <joint name="d side" axis="1 0 0" range="-40 40"/><joint name="d hip"/><geom class="limb"/>
        <body name="d lower" pos="0 0 -0.16"><joint name="d knee"/><geom class="limb"/><geom class="paw"/></body>
      </body>
    </body>
  </worldbody>
  <actuator>
    <motor joint="a side"/><motor joint="a hip"/><motor joint="a knee"/>
    <motor joint="b side"/><motor joint="b hip"/><motor joint="b knee"/>
    <motor joint="c side"/><motor joint="c hip"/><motor joint="c knee"/>
    <motor joint="d side"/><motor joint="d hip"/><motor joint="d knee"/>
  </actuator>
</mujoco>
