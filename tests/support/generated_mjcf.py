"""Seeded robot files that mix what MJCF can say."""

import numpy as np

_LIMB = """<mujoco><worldbody><body name="limb" pos="0 0 0.12"><joint name="bend" axis="0 1 0" damping="0.05"/>
  <geom type="capsule" fromto="0 0 0 0.1 0 0.1" size="0.02"/></body></worldbody>
  <actuator><position name="bend" joint="bend" kp="2"/></actuator></mujoco>"""
_ON_JOINT = (
    '<motor joint="{}" gear="-1.5" ctrlrange="-1 1"/>',
    '<motor joint="{}" ctrlrange="0 1" forcelimited="false" forcerange="-0.1 0.1" armature="0.02" damping="0.1"/>',
    '<position joint="{}" kp="8" dampratio="1" forcerange="-2 3" ctrlrange="-0.5 0.5"/>',
    '<position joint="{}" kp="5" kv="0.2" timeconst="0.02" ctrlrange="-0.4 0.4"/>',
    '<velocity joint="{}" kv="0.3"/>',
    '<intvelocity joint="{}" kp="6" kv="0.2" actrange="-0.5 0.5"/>',
    '<damper joint="{}" kv="0.2" ctrlrange="0 1"/>',
    '<cylinder joint="{}" timeconst="0.05" area="0.5"/>',
    '<dcmotor joint="{}" motorconst="0.2" resistance="1" ctrlrange="-4 4"/>',
    '<motor joint="{}" delay="0.006" nsample="5"/>',
)
_SHAPES = (
    'type="capsule" fromto="0 0 0 0.15 0 0" size="0.03"',
    'type="sphere" pos="0.1 0 0" size="0.05"',
    'type="capsule" fromto="0 0 0 0.12 0.05 0" size="0.025" condim="4"',
)


def write_file(folder, seed):
    """The path of a file with a robot, a floor that is not at 0, a table and a loose ball."""
    rng = np.random.default_rng(seed)

    def maybe(text, chance=0.5):
        return text if rng.random() < chance else ""

    def numbers(count, reach):
        return " ".join(f"{value:.3f}" for value in rng.uniform(-reach, reach, count))

    links = ""
    for k in reversed(range(4)):
        extras = maybe(' ref="10"') + maybe(' stiffness="0.5" springref="20"') + maybe(' frictionloss="0.02"')
        hinge = f'<joint name="j{k}" axis="{numbers(2, 1)} 1" pos="{numbers(3, 0.02)}" range="-50 60"{extras}/>'
        slide = maybe(f'<joint type="slide" axis="1 {numbers(2, 1)}" range="-0.03 0.03" damping="2"/>', 0.3)
        links = (
            f'<body name="b{k}" pos="0.17 0 0" euler="{numbers(3, 25)}" gravcomp="{rng.choice([0, 0, 0.5])}">'
            f'{hinge}{slide}<geom {rng.choice(_SHAPES)}/><site name="s{k}" pos="0.05 0 0.06"/>{links}</body>'
        )
    base = rng.choice(["", "<freejoint/>", '<joint type="slide" axis="0 0 1"/><joint axis="0 1 0"/>'])
    legs = '<replicate count="3" euler="0 0 120"><body pos="0.06 0 -0.1"><joint axis="0 1 0" range="-20 20"/>'
    legs += '<geom size="0.03" pos="0.02 0 -0.03"/></body></replicate>'
    ball_joint = '<body pos="-0.15 0 0"><joint name="socket" type="ball" range="0 20"/>'
    ball_joint += '<geom size="0.04" pos="-0.06 0 0"/></body>'
    actuators = [rng.choice(_ON_JOINT).format(f"j{k}") for k in (0, 1, 2, 2)]
    actuators += [
        '<motor joint="socket" gear="0.1 0.2 0"/>',
        maybe('<position tendon="coupling" kp="3" ctrlrange="-0.3 0.3"/>'),
        maybe('<muscle tendon="cable" lengthrange="0.2 0.6" force="5"/>'),
        maybe('<motor site="s1" gear="0 0 0.5 0 0.1 0"/>'),
    ]
    compiler = maybe(' settotalmass="4"') + maybe(' boundinertia="1e-4"') + maybe(' eulerseq="zyx"')
    option = f'integrator="{rng.choice(["Euler", "implicitfast", "implicit", "RK4"])}"' + maybe(' cone="elliptic"')
    (folder / "limb.xml").write_text(_LIMB)
    (path := folder / f"generated_{seed}.xml").write_text(f"""<mujoco>
  <compiler{compiler}/>
  <option {option}{maybe(' viscosity="0.01" density="20" wind="1 0 0"', 0.25)}/>
  <default><joint damping="0.1" armature="0.005"/><general group="1"/></default>
  <asset><model name="limb" file="limb.xml"/></asset>
  <worldbody>
    <geom name="floor" type="plane" size="0 0 1" pos="0 0 -0.5" friction="0.75"
      {maybe(' priority="1" solref="0.01 1"')}/>
    <geom type="box" size="0.2 0.2 0.05" pos="-1 0 -0.45"/>
    <body name="base" pos="0 0 -0.3">{base}<geom size="0.08"/>{links}{legs}{ball_joint}
      <attach model="limb" body="limb" prefix="top_"/></body>
    <body pos="-1 0 -0.3"><freejoint/><geom size="0.05"/></body>
    <body pos="0 1 -0.4"><freejoint/><geom name="ghost" size="0.05" contype="0" conaffinity="0"/></body>
  </worldbody>
  <contact><pair geom1="floor" geom2="ghost" friction="0.3 0.3"/>{maybe('<exclude body1="base" body2="b1"/>')}</contact>
  <tendon>
    <fixed name="coupling"{maybe(' range="-0.2 0.2"')}>
      <joint joint="j0" coef="0.5"/><joint joint="j1" coef="-0.5"/></fixed>
    <spatial name="cable"{maybe(' stiffness="5" damping="0.2"')}><site site="s0"/><site site="s2"/></spatial>
  </tendon>
  <equality>{maybe('<joint joint1="j3" joint2="j2" polycoef="0 -1"/>')}
    {maybe('<connect body1="b3" body2="base" anchor="0.1 0 0"/>', 0.3)}</equality>
  <actuator>{"".join(actuators)}</actuator>
</mujoco>""")
    return path
