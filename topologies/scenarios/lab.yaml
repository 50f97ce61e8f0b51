# Small and slow enough for BMv2 on two cores. Four flows share the link to h4, and one link loses.
topology:
  rate: 4Mbps
  delay: 200us
  hosts: [h0, h1, h2, h3, h4]
  switches: [s1, s2]
  links: [[h0, s1], [h1, s1], [h2, s2], [h3, s2], [h4, s2], [s1, s2]]
duration: 10s
pfc: false
cc: {name: hpcc, w-ai: 125B}    # the lab's default, so that `sim` has it too
traffic:
  - {src: h0, dst: h4, size: 500KB}
  - {src: h1, dst: h4, size: 1MB}
  - {src: h2, dst: h4, size: 1MB}
  - {src: h3, dst: h4, size: 1500KB}
telemetry: {epoch: 1s}
faults:
  - {kind: random, link: [s1, s2], rate: 0.01, one-way: true}
