# Sundial through a dead link, a dead pod and a dead root. See docs/clocks.md.
topology: {fat-tree: 4, rate: 25Gbps}
duration: 20ms
grace: 0
clocks: {name: sundial, replan: 2ms}
telemetry: {epoch: 1ms}
traffic:
  - {workload: hadoop, load: 0.2}
faults:
  - {kind: down, link: [s26, s33], start: 3ms, stop: 7ms, reroute: 50us}
  - {kind: down, domain: pod3, start: 10ms, stop: 11ms}
  - {kind: down, node: s24, start: 15ms, reroute: 50us}
