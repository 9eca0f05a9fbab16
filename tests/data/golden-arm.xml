<mujoco>
  <compiler angle="radian"/>
  <default>
    <joint range="-2.6 2.8" armature="0.05"/>
    <geom type="box" size="0.03 0.05 0.08" pos="0.01 -0.02 0.07" euler="0.2 0.3 0.1" mass="1.2" contype="0" conaffinity="0"/>
  </default>
  <worldbody>
    <body name="base"><geom/>
      <body name="link1" pos="0 0 0.2"><joint name="arm1" axis="0 0 1"/><geom mass="3"/>
        <body name="link2" pos="0 0 0.1"><joint name="arm2" axis="0 1 0" range="-1.8 1.8"/><geom mass="2.5"/>
          <body name="link3" pos="0 0 0.2"><joint name="arm3" axis="0 0 1"/><geom mass="2"/>
            <body name="link4" pos="0 0 0.15"><joint name="arm4" axis="0 1 0" pos="0 0 0.03"/><geom/>
              <body name="link5" pos="0 0 0.2" euler="0 0 0.4"><joint name="arm5" axis="0 0 1"/><geom/>
                <body name="link6" pos="0 0 0.15"><joint name="arm6" axis="0 1 0"/><geom mass="0.8"/>
                  <body name="hand" pos="0 0 0.1"><joint name="arm7" axis="0 0 1" armature="0.02"/><geom mass="0.6"/>
                    <geom type="sphere" size="0.03" pos="0 0 0" mass="0.1" contype="1" conaffinity="1" condim="1"/>
                    <body name="left" pos="0 0.05 0.1">
                      <joint name="finger1" type="slide" axis="0 1 0" range="0 0.04"/><geom mass="0.05"/>
                    </body>
                    <body name="right" pos="0 -0.05 0.1">
                      <joint name="finger2" type="slide" axis="0 -1 0" range="0 0.04"/><geom mass="0.05"/>
                    </body>
                  </body>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>
    </body>
  </worldbody>
</mujoco>
