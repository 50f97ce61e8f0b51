# Each kind of fault, on a leaf-spine fabric: leaves s16 to s19, spines s20 and s21.
topology: {leaf-spine: {leaves: 4, spines: 2, hosts: 4}, rate: 10Gbps, fabric-rate: 25Gbps}
duration: 50ms
traffic:
  - {workload: storage, load: 0.2}
  - {incast: 8, size: 200KB, every: 5ms}
  - {src: h0, dst: h5, size: 10MB, start: 1ms}
telemetry: {losses: 8192}
faults:
  - {kind: random, link: [s16, s20], rate: 0.01, start: 10ms, stop: 20ms}
  - {kind: blackhole, switch: s17, dst: h5, start: 20ms, stop: 30ms}
  - {kind: loop, switch: s18, dst: h9, start: 30ms, stop: 35ms}
  - {kind: down, link: [s19, s21], start: 40ms, stop: 45ms}
