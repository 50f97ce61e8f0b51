# Without PFC, an incast overflows a small buffer in the last switch.
topology: {dumbbell: 12, rate: 25Gbps, fabric-rate: 100Gbps}
duration: 10ms
pfc: false
buffer: 200KB
traffic:
  - {incast: 20, size: 100KB, every: 2ms}
