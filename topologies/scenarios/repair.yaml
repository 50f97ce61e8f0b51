# A lossy link and a blackhole, and the controller routes around both. Spines are s20 and s21.
topology: {leaf-spine: {leaves: 4, spines: 2, hosts: 4}, rate: 10Gbps, fabric-rate: 40Gbps}
duration: 20ms
traffic:
  - {workload: storage, load: 0.1}
  - {src: h0, dst: h15, size: 5MB, limit: 2Gbps, count: 4}
telemetry: {epoch: 1ms}
repair: on
faults:
  - {kind: random, link: [s17, s20], rate: 0.02, start: 3ms}
  - {kind: blackhole, switch: s21, dst: h15, start: 10ms}
