# The HPCC paper's test of its design choices: 16 senders and one receiver on one switch.
topology: {star: 17, rate: 100Gbps, delay: 1us}
duration: 1ms
cc: {name: hpcc, base-rtt: 4us, w-ai: 150B}
traffic:
  - {incast: 16, size: 8MB, dst: h16}
telemetry: {epoch: 1ms}
