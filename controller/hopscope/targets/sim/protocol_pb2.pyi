from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Request(_message.Message):
    __slots__ = ("begin", "add_hosts", "add_switch", "add_links", "join_ns3", "add_transport", "add_gates", "add_flows", "write_entries", "read_registers", "clear_register", "read_pause_counters", "set_wire", "set_rate", "slow_down", "set_blackholes", "list_flows", "move_flows", "run", "stop_flows", "cancel_digests", "capture", "record_truth", "record_series", "record_trace", "record_queues", "count_queues", "count_round_trips", "describe_threads", "flush_records", "start_player", "play_packets", "count_played", "add_clocks", "configure_clocks", "read_clocks", "disturb_clock", "close_clocks", "needs_no_reply")
    BEGIN_FIELD_NUMBER: _ClassVar[int]
    ADD_HOSTS_FIELD_NUMBER: _ClassVar[int]
    ADD_SWITCH_FIELD_NUMBER: _ClassVar[int]
    ADD_LINKS_FIELD_NUMBER: _ClassVar[int]
    JOIN_NS3_FIELD_NUMBER: _ClassVar[int]
    ADD_TRANSPORT_FIELD_NUMBER: _ClassVar[int]
    ADD_GATES_FIELD_NUMBER: _ClassVar[int]
    ADD_FLOWS_FIELD_NUMBER: _ClassVar[int]
    WRITE_ENTRIES_FIELD_NUMBER: _ClassVar[int]
    READ_REGISTERS_FIELD_NUMBER: _ClassVar[int]
    CLEAR_REGISTER_FIELD_NUMBER: _ClassVar[int]
    READ_PAUSE_COUNTERS_FIELD_NUMBER: _ClassVar[int]
    SET_WIRE_FIELD_NUMBER: _ClassVar[int]
    SET_RATE_FIELD_NUMBER: _ClassVar[int]
    SLOW_DOWN_FIELD_NUMBER: _ClassVar[int]
    SET_BLACKHOLES_FIELD_NUMBER: _ClassVar[int]
    LIST_FLOWS_FIELD_NUMBER: _ClassVar[int]
    MOVE_FLOWS_FIELD_NUMBER: _ClassVar[int]
    RUN_FIELD_NUMBER: _ClassVar[int]
    STOP_FLOWS_FIELD_NUMBER: _ClassVar[int]
    CANCEL_DIGESTS_FIELD_NUMBER: _ClassVar[int]
    CAPTURE_FIELD_NUMBER: _ClassVar[int]
    RECORD_TRUTH_FIELD_NUMBER: _ClassVar[int]
    RECORD_SERIES_FIELD_NUMBER: _ClassVar[int]
    RECORD_TRACE_FIELD_NUMBER: _ClassVar[int]
    RECORD_QUEUES_FIELD_NUMBER: _ClassVar[int]
    COUNT_QUEUES_FIELD_NUMBER: _ClassVar[int]
    COUNT_ROUND_TRIPS_FIELD_NUMBER: _ClassVar[int]
    DESCRIBE_THREADS_FIELD_NUMBER: _ClassVar[int]
    FLUSH_RECORDS_FIELD_NUMBER: _ClassVar[int]
    START_PLAYER_FIELD_NUMBER: _ClassVar[int]
    PLAY_PACKETS_FIELD_NUMBER: _ClassVar[int]
    COUNT_PLAYED_FIELD_NUMBER: _ClassVar[int]
    ADD_CLOCKS_FIELD_NUMBER: _ClassVar[int]
    CONFIGURE_CLOCKS_FIELD_NUMBER: _ClassVar[int]
    READ_CLOCKS_FIELD_NUMBER: _ClassVar[int]
    DISTURB_CLOCK_FIELD_NUMBER: _ClassVar[int]
    CLOSE_CLOCKS_FIELD_NUMBER: _ClassVar[int]
    NEEDS_NO_REPLY_FIELD_NUMBER: _ClassVar[int]
    begin: Begin
    add_hosts: AddHosts
    add_switch: AddSwitch
    add_links: AddLinks
    join_ns3: JoinNs3
    add_transport: AddTransport
    add_gates: AddGates
    add_flows: AddFlows
    write_entries: WriteEntries
    read_registers: ReadRegisters
    clear_register: RegisterRange
    read_pause_counters: ReadPauseCounters
    set_wire: SetWire
    set_rate: SetRate
    slow_down: SlowDown
    set_blackholes: SetBlackholes
    list_flows: ListFlows
    move_flows: FlowPorts
    run: Run
    stop_flows: StopFlows
    cancel_digests: CancelDigests
    capture: Capture
    record_truth: RecordTruth
    record_series: RecordSeries
    record_trace: RecordTrace
    record_queues: RecordQueues
    count_queues: CountQueues
    count_round_trips: CountRoundTrips
    describe_threads: DescribeThreads
    flush_records: FlushRecords
    start_player: StartPlayer
    play_packets: PlayPackets
    count_played: CountPlayed
    add_clocks: AddClocks
    configure_clocks: ConfigureClocks
    read_clocks: ReadClocks
    disturb_clock: DisturbClock
    close_clocks: CloseClocks
    needs_no_reply: bool
    def __init__(self, begin: _Optional[_Union[Begin, _Mapping]] = ..., add_hosts: _Optional[_Union[AddHosts, _Mapping]] = ..., add_switch: _Optional[_Union[AddSwitch, _Mapping]] = ..., add_links: _Optional[_Union[AddLinks, _Mapping]] = ..., join_ns3: _Optional[_Union[JoinNs3, _Mapping]] = ..., add_transport: _Optional[_Union[AddTransport, _Mapping]] = ..., add_gates: _Optional[_Union[AddGates, _Mapping]] = ..., add_flows: _Optional[_Union[AddFlows, _Mapping]] = ..., write_entries: _Optional[_Union[WriteEntries, _Mapping]] = ..., read_registers: _Optional[_Union[ReadRegisters, _Mapping]] = ..., clear_register: _Optional[_Union[RegisterRange, _Mapping]] = ..., read_pause_counters: _Optional[_Union[ReadPauseCounters, _Mapping]] = ..., set_wire: _Optional[_Union[SetWire, _Mapping]] = ..., set_rate: _Optional[_Union[SetRate, _Mapping]] = ..., slow_down: _Optional[_Union[SlowDown, _Mapping]] = ..., set_blackholes: _Optional[_Union[SetBlackholes, _Mapping]] = ..., list_flows: _Optional[_Union[ListFlows, _Mapping]] = ..., move_flows: _Optional[_Union[FlowPorts, _Mapping]] = ..., run: _Optional[_Union[Run, _Mapping]] = ..., stop_flows: _Optional[_Union[StopFlows, _Mapping]] = ..., cancel_digests: _Optional[_Union[CancelDigests, _Mapping]] = ..., capture: _Optional[_Union[Capture, _Mapping]] = ..., record_truth: _Optional[_Union[RecordTruth, _Mapping]] = ..., record_series: _Optional[_Union[RecordSeries, _Mapping]] = ..., record_trace: _Optional[_Union[RecordTrace, _Mapping]] = ..., record_queues: _Optional[_Union[RecordQueues, _Mapping]] = ..., count_queues: _Optional[_Union[CountQueues, _Mapping]] = ..., count_round_trips: _Optional[_Union[CountRoundTrips, _Mapping]] = ..., describe_threads: _Optional[_Union[DescribeThreads, _Mapping]] = ..., flush_records: _Optional[_Union[FlushRecords, _Mapping]] = ..., start_player: _Optional[_Union[StartPlayer, _Mapping]] = ..., play_packets: _Optional[_Union[PlayPackets, _Mapping]] = ..., count_played: _Optional[_Union[CountPlayed, _Mapping]] = ..., add_clocks: _Optional[_Union[AddClocks, _Mapping]] = ..., configure_clocks: _Optional[_Union[ConfigureClocks, _Mapping]] = ..., read_clocks: _Optional[_Union[ReadClocks, _Mapping]] = ..., disturb_clock: _Optional[_Union[DisturbClock, _Mapping]] = ..., close_clocks: _Optional[_Union[CloseClocks, _Mapping]] = ..., needs_no_reply: _Optional[bool] = ...) -> None: ...

class Reply(_message.Message):
    __slots__ = ("error", "build", "register_rows", "pause_counters", "flow_ports", "report", "queue_counts", "round_trips", "clock_readings", "threads", "cancelled_digests", "played_packets", "now_ps")
    ERROR_FIELD_NUMBER: _ClassVar[int]
    BUILD_FIELD_NUMBER: _ClassVar[int]
    REGISTER_ROWS_FIELD_NUMBER: _ClassVar[int]
    PAUSE_COUNTERS_FIELD_NUMBER: _ClassVar[int]
    FLOW_PORTS_FIELD_NUMBER: _ClassVar[int]
    REPORT_FIELD_NUMBER: _ClassVar[int]
    QUEUE_COUNTS_FIELD_NUMBER: _ClassVar[int]
    ROUND_TRIPS_FIELD_NUMBER: _ClassVar[int]
    CLOCK_READINGS_FIELD_NUMBER: _ClassVar[int]
    THREADS_FIELD_NUMBER: _ClassVar[int]
    CANCELLED_DIGESTS_FIELD_NUMBER: _ClassVar[int]
    PLAYED_PACKETS_FIELD_NUMBER: _ClassVar[int]
    NOW_PS_FIELD_NUMBER: _ClassVar[int]
    error: str
    build: Build
    register_rows: RegisterRows
    pause_counters: PauseCounters
    flow_ports: FlowPorts
    report: Report
    queue_counts: QueueCounts
    round_trips: RoundTrips
    clock_readings: ClockReadings
    threads: Threads
    cancelled_digests: CancelledDigests
    played_packets: PlayedPackets
    now_ps: int
    def __init__(self, error: _Optional[str] = ..., build: _Optional[_Union[Build, _Mapping]] = ..., register_rows: _Optional[_Union[RegisterRows, _Mapping]] = ..., pause_counters: _Optional[_Union[PauseCounters, _Mapping]] = ..., flow_ports: _Optional[_Union[FlowPorts, _Mapping]] = ..., report: _Optional[_Union[Report, _Mapping]] = ..., queue_counts: _Optional[_Union[QueueCounts, _Mapping]] = ..., round_trips: _Optional[_Union[RoundTrips, _Mapping]] = ..., clock_readings: _Optional[_Union[ClockReadings, _Mapping]] = ..., threads: _Optional[_Union[Threads, _Mapping]] = ..., cancelled_digests: _Optional[_Union[CancelledDigests, _Mapping]] = ..., played_packets: _Optional[_Union[PlayedPackets, _Mapping]] = ..., now_ps: _Optional[int] = ...) -> None: ...

class Begin(_message.Message):
    __slots__ = ("seed", "schemes", "balancer", "nic_bps", "rates", "priorities", "classes_take_turns", "first_class_is_express", "framing_bytes", "header_bytes", "ack_bytes", "pause_bytes", "whole_ns", "threads")
    class PortUnits(_message.Message):
        __slots__ = ("rate_bps", "time_shift", "tx_shift", "queue_shift")
        RATE_BPS_FIELD_NUMBER: _ClassVar[int]
        TIME_SHIFT_FIELD_NUMBER: _ClassVar[int]
        TX_SHIFT_FIELD_NUMBER: _ClassVar[int]
        QUEUE_SHIFT_FIELD_NUMBER: _ClassVar[int]
        rate_bps: float
        time_shift: int
        tx_shift: int
        queue_shift: int
        def __init__(self, rate_bps: _Optional[float] = ..., time_shift: _Optional[int] = ..., tx_shift: _Optional[int] = ..., queue_shift: _Optional[int] = ...) -> None: ...
    class Choice(_message.Message):
        __slots__ = ("name", "values", "library")
        class ValuesEntry(_message.Message):
            __slots__ = ("key", "value")
            KEY_FIELD_NUMBER: _ClassVar[int]
            VALUE_FIELD_NUMBER: _ClassVar[int]
            key: str
            value: float
            def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
        NAME_FIELD_NUMBER: _ClassVar[int]
        VALUES_FIELD_NUMBER: _ClassVar[int]
        LIBRARY_FIELD_NUMBER: _ClassVar[int]
        name: str
        values: _containers.ScalarMap[str, float]
        library: bytes
        def __init__(self, name: _Optional[str] = ..., values: _Optional[_Mapping[str, float]] = ..., library: _Optional[bytes] = ...) -> None: ...
    SEED_FIELD_NUMBER: _ClassVar[int]
    SCHEMES_FIELD_NUMBER: _ClassVar[int]
    BALANCER_FIELD_NUMBER: _ClassVar[int]
    NIC_BPS_FIELD_NUMBER: _ClassVar[int]
    RATES_FIELD_NUMBER: _ClassVar[int]
    PRIORITIES_FIELD_NUMBER: _ClassVar[int]
    CLASSES_TAKE_TURNS_FIELD_NUMBER: _ClassVar[int]
    FIRST_CLASS_IS_EXPRESS_FIELD_NUMBER: _ClassVar[int]
    FRAMING_BYTES_FIELD_NUMBER: _ClassVar[int]
    HEADER_BYTES_FIELD_NUMBER: _ClassVar[int]
    ACK_BYTES_FIELD_NUMBER: _ClassVar[int]
    PAUSE_BYTES_FIELD_NUMBER: _ClassVar[int]
    WHOLE_NS_FIELD_NUMBER: _ClassVar[int]
    THREADS_FIELD_NUMBER: _ClassVar[int]
    seed: int
    schemes: _containers.RepeatedCompositeFieldContainer[Begin.Choice]
    balancer: Begin.Choice
    nic_bps: float
    rates: _containers.RepeatedCompositeFieldContainer[Begin.PortUnits]
    priorities: _containers.RepeatedScalarFieldContainer[int]
    classes_take_turns: bool
    first_class_is_express: bool
    framing_bytes: int
    header_bytes: int
    ack_bytes: int
    pause_bytes: int
    whole_ns: bool
    threads: int
    def __init__(self, seed: _Optional[int] = ..., schemes: _Optional[_Iterable[_Union[Begin.Choice, _Mapping]]] = ..., balancer: _Optional[_Union[Begin.Choice, _Mapping]] = ..., nic_bps: _Optional[float] = ..., rates: _Optional[_Iterable[_Union[Begin.PortUnits, _Mapping]]] = ..., priorities: _Optional[_Iterable[int]] = ..., classes_take_turns: _Optional[bool] = ..., first_class_is_express: _Optional[bool] = ..., framing_bytes: _Optional[int] = ..., header_bytes: _Optional[int] = ..., ack_bytes: _Optional[int] = ..., pause_bytes: _Optional[int] = ..., whole_ns: _Optional[bool] = ..., threads: _Optional[int] = ...) -> None: ...

class Build(_message.Message):
    __slots__ = ("ns3_version", "library")
    NS3_VERSION_FIELD_NUMBER: _ClassVar[int]
    LIBRARY_FIELD_NUMBER: _ClassVar[int]
    ns3_version: str
    library: bytes
    def __init__(self, ns3_version: _Optional[str] = ..., library: _Optional[bytes] = ...) -> None: ...

class AddHosts(_message.Message):
    __slots__ = ("hosts", "payload_bytes", "ack_interval", "metered", "register_words", "roce")
    class Roce(_message.Message):
        __slots__ = ("link_overhead_bytes", "round_robin", "retimes", "pauses_hold_acks", "queueing_ps", "longest_wait_ps", "few_packets", "recovery", "chunk_packets", "times_delays", "reordering_ps", "names_links")
        LINK_OVERHEAD_BYTES_FIELD_NUMBER: _ClassVar[int]
        ROUND_ROBIN_FIELD_NUMBER: _ClassVar[int]
        RETIMES_FIELD_NUMBER: _ClassVar[int]
        PAUSES_HOLD_ACKS_FIELD_NUMBER: _ClassVar[int]
        QUEUEING_PS_FIELD_NUMBER: _ClassVar[int]
        LONGEST_WAIT_PS_FIELD_NUMBER: _ClassVar[int]
        FEW_PACKETS_FIELD_NUMBER: _ClassVar[int]
        RECOVERY_FIELD_NUMBER: _ClassVar[int]
        CHUNK_PACKETS_FIELD_NUMBER: _ClassVar[int]
        TIMES_DELAYS_FIELD_NUMBER: _ClassVar[int]
        REORDERING_PS_FIELD_NUMBER: _ClassVar[int]
        NAMES_LINKS_FIELD_NUMBER: _ClassVar[int]
        link_overhead_bytes: int
        round_robin: bool
        retimes: bool
        pauses_hold_acks: bool
        queueing_ps: int
        longest_wait_ps: int
        few_packets: int
        recovery: int
        chunk_packets: int
        times_delays: bool
        reordering_ps: int
        names_links: bool
        def __init__(self, link_overhead_bytes: _Optional[int] = ..., round_robin: _Optional[bool] = ..., retimes: _Optional[bool] = ..., pauses_hold_acks: _Optional[bool] = ..., queueing_ps: _Optional[int] = ..., longest_wait_ps: _Optional[int] = ..., few_packets: _Optional[int] = ..., recovery: _Optional[int] = ..., chunk_packets: _Optional[int] = ..., times_delays: _Optional[bool] = ..., reordering_ps: _Optional[int] = ..., names_links: _Optional[bool] = ...) -> None: ...
    class Host(_message.Message):
        __slots__ = ("addresses",)
        ADDRESSES_FIELD_NUMBER: _ClassVar[int]
        addresses: _containers.RepeatedScalarFieldContainer[bytes]
        def __init__(self, addresses: _Optional[_Iterable[bytes]] = ...) -> None: ...
    class RegisterWordsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    HOSTS_FIELD_NUMBER: _ClassVar[int]
    PAYLOAD_BYTES_FIELD_NUMBER: _ClassVar[int]
    ACK_INTERVAL_FIELD_NUMBER: _ClassVar[int]
    METERED_FIELD_NUMBER: _ClassVar[int]
    REGISTER_WORDS_FIELD_NUMBER: _ClassVar[int]
    ROCE_FIELD_NUMBER: _ClassVar[int]
    hosts: _containers.RepeatedCompositeFieldContainer[AddHosts.Host]
    payload_bytes: int
    ack_interval: int
    metered: bool
    register_words: _containers.ScalarMap[str, int]
    roce: AddHosts.Roce
    def __init__(self, hosts: _Optional[_Iterable[_Union[AddHosts.Host, _Mapping]]] = ..., payload_bytes: _Optional[int] = ..., ack_interval: _Optional[int] = ..., metered: _Optional[bool] = ..., register_words: _Optional[_Mapping[str, int]] = ..., roce: _Optional[_Union[AddHosts.Roce, _Mapping]] = ...) -> None: ...

class AddSwitch(_message.Message):
    __slots__ = ("program", "register_words", "buffer_bytes", "reserve_bytes", "lossless", "queue_alpha", "reports_whole_port", "deadlock_timeout_ps", "trim_bytes")
    class RegisterWordsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    PROGRAM_FIELD_NUMBER: _ClassVar[int]
    REGISTER_WORDS_FIELD_NUMBER: _ClassVar[int]
    BUFFER_BYTES_FIELD_NUMBER: _ClassVar[int]
    RESERVE_BYTES_FIELD_NUMBER: _ClassVar[int]
    LOSSLESS_FIELD_NUMBER: _ClassVar[int]
    QUEUE_ALPHA_FIELD_NUMBER: _ClassVar[int]
    REPORTS_WHOLE_PORT_FIELD_NUMBER: _ClassVar[int]
    DEADLOCK_TIMEOUT_PS_FIELD_NUMBER: _ClassVar[int]
    TRIM_BYTES_FIELD_NUMBER: _ClassVar[int]
    program: str
    register_words: _containers.ScalarMap[str, int]
    buffer_bytes: int
    reserve_bytes: int
    lossless: bool
    queue_alpha: float
    reports_whole_port: bool
    deadlock_timeout_ps: int
    trim_bytes: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, program: _Optional[str] = ..., register_words: _Optional[_Mapping[str, int]] = ..., buffer_bytes: _Optional[int] = ..., reserve_bytes: _Optional[int] = ..., lossless: _Optional[bool] = ..., queue_alpha: _Optional[float] = ..., reports_whole_port: _Optional[bool] = ..., deadlock_timeout_ps: _Optional[int] = ..., trim_bytes: _Optional[_Iterable[int]] = ...) -> None: ...

class AddLinks(_message.Message):
    __slots__ = ("links",)
    class Link(_message.Message):
        __slots__ = ("a", "b", "rate_bps", "delay_ps", "headroom_bytes", "pause_alpha")
        A_FIELD_NUMBER: _ClassVar[int]
        B_FIELD_NUMBER: _ClassVar[int]
        RATE_BPS_FIELD_NUMBER: _ClassVar[int]
        DELAY_PS_FIELD_NUMBER: _ClassVar[int]
        HEADROOM_BYTES_FIELD_NUMBER: _ClassVar[int]
        PAUSE_ALPHA_FIELD_NUMBER: _ClassVar[int]
        a: int
        b: int
        rate_bps: float
        delay_ps: int
        headroom_bytes: int
        pause_alpha: float
        def __init__(self, a: _Optional[int] = ..., b: _Optional[int] = ..., rate_bps: _Optional[float] = ..., delay_ps: _Optional[int] = ..., headroom_bytes: _Optional[int] = ..., pause_alpha: _Optional[float] = ...) -> None: ...
    LINKS_FIELD_NUMBER: _ClassVar[int]
    links: _containers.RepeatedCompositeFieldContainer[AddLinks.Link]
    def __init__(self, links: _Optional[_Iterable[_Union[AddLinks.Link, _Mapping]]] = ...) -> None: ...

class JoinNs3(_message.Message):
    __slots__ = ("names", "mtu_bytes", "checksums", "duration_ps", "tcp")
    class Tcp(_message.Message):
        __slots__ = ("variant", "min_rto_ps", "buffer_bytes", "segment_bytes", "ack_interval", "duplicate_acks", "ack_delay_ps")
        VARIANT_FIELD_NUMBER: _ClassVar[int]
        MIN_RTO_PS_FIELD_NUMBER: _ClassVar[int]
        BUFFER_BYTES_FIELD_NUMBER: _ClassVar[int]
        SEGMENT_BYTES_FIELD_NUMBER: _ClassVar[int]
        ACK_INTERVAL_FIELD_NUMBER: _ClassVar[int]
        DUPLICATE_ACKS_FIELD_NUMBER: _ClassVar[int]
        ACK_DELAY_PS_FIELD_NUMBER: _ClassVar[int]
        variant: str
        min_rto_ps: int
        buffer_bytes: int
        segment_bytes: int
        ack_interval: int
        duplicate_acks: int
        ack_delay_ps: int
        def __init__(self, variant: _Optional[str] = ..., min_rto_ps: _Optional[int] = ..., buffer_bytes: _Optional[int] = ..., segment_bytes: _Optional[int] = ..., ack_interval: _Optional[int] = ..., duplicate_acks: _Optional[int] = ..., ack_delay_ps: _Optional[int] = ...) -> None: ...
    NAMES_FIELD_NUMBER: _ClassVar[int]
    MTU_BYTES_FIELD_NUMBER: _ClassVar[int]
    CHECKSUMS_FIELD_NUMBER: _ClassVar[int]
    DURATION_PS_FIELD_NUMBER: _ClassVar[int]
    TCP_FIELD_NUMBER: _ClassVar[int]
    names: _containers.RepeatedScalarFieldContainer[str]
    mtu_bytes: int
    checksums: bool
    duration_ps: int
    tcp: JoinNs3.Tcp
    def __init__(self, names: _Optional[_Iterable[str]] = ..., mtu_bytes: _Optional[int] = ..., checksums: _Optional[bool] = ..., duration_ps: _Optional[int] = ..., tcp: _Optional[_Union[JoinNs3.Tcp, _Mapping]] = ...) -> None: ...

class AddTransport(_message.Message):
    __slots__ = ("is_tcp", "stall_ps", "record_within_ns", "fixes_ip_ids")
    IS_TCP_FIELD_NUMBER: _ClassVar[int]
    STALL_PS_FIELD_NUMBER: _ClassVar[int]
    RECORD_WITHIN_NS_FIELD_NUMBER: _ClassVar[int]
    FIXES_IP_IDS_FIELD_NUMBER: _ClassVar[int]
    is_tcp: bool
    stall_ps: int
    record_within_ns: int
    fixes_ip_ids: bool
    def __init__(self, is_tcp: _Optional[bool] = ..., stall_ps: _Optional[int] = ..., record_within_ns: _Optional[int] = ..., fixes_ip_ids: _Optional[bool] = ...) -> None: ...

class AddGates(_message.Message):
    __slots__ = ("needed", "delay_ps", "planned_ps", "host", "processor", "is_step", "earlier", "later", "at_start", "announced", "is_last")
    NEEDED_FIELD_NUMBER: _ClassVar[int]
    DELAY_PS_FIELD_NUMBER: _ClassVar[int]
    PLANNED_PS_FIELD_NUMBER: _ClassVar[int]
    HOST_FIELD_NUMBER: _ClassVar[int]
    PROCESSOR_FIELD_NUMBER: _ClassVar[int]
    IS_STEP_FIELD_NUMBER: _ClassVar[int]
    EARLIER_FIELD_NUMBER: _ClassVar[int]
    LATER_FIELD_NUMBER: _ClassVar[int]
    AT_START_FIELD_NUMBER: _ClassVar[int]
    ANNOUNCED_FIELD_NUMBER: _ClassVar[int]
    IS_LAST_FIELD_NUMBER: _ClassVar[int]
    needed: _containers.RepeatedScalarFieldContainer[int]
    delay_ps: _containers.RepeatedScalarFieldContainer[int]
    planned_ps: _containers.RepeatedScalarFieldContainer[int]
    host: _containers.RepeatedScalarFieldContainer[int]
    processor: _containers.RepeatedScalarFieldContainer[int]
    is_step: _containers.RepeatedScalarFieldContainer[bool]
    earlier: _containers.RepeatedScalarFieldContainer[int]
    later: _containers.RepeatedScalarFieldContainer[int]
    at_start: _containers.RepeatedScalarFieldContainer[bool]
    announced: _containers.RepeatedScalarFieldContainer[int]
    is_last: bool
    def __init__(self, needed: _Optional[_Iterable[int]] = ..., delay_ps: _Optional[_Iterable[int]] = ..., planned_ps: _Optional[_Iterable[int]] = ..., host: _Optional[_Iterable[int]] = ..., processor: _Optional[_Iterable[int]] = ..., is_step: _Optional[_Iterable[bool]] = ..., earlier: _Optional[_Iterable[int]] = ..., later: _Optional[_Iterable[int]] = ..., at_start: _Optional[_Iterable[bool]] = ..., announced: _Optional[_Iterable[int]] = ..., is_last: _Optional[bool] = ...) -> None: ...

class AddFlows(_message.Message):
    __slots__ = ("id", "start_ps", "src", "dst", "size_bytes", "sport", "port", "traffic_class", "base_rtt_ps", "bdp_bytes", "gate", "limit_bps", "fixed_ip_id", "counted_flow", "counting_gate", "counted_at_arrival", "watched", "ipv6", "scheme", "connection", "messages", "awaited_from")
    ID_FIELD_NUMBER: _ClassVar[int]
    START_PS_FIELD_NUMBER: _ClassVar[int]
    SRC_FIELD_NUMBER: _ClassVar[int]
    DST_FIELD_NUMBER: _ClassVar[int]
    SIZE_BYTES_FIELD_NUMBER: _ClassVar[int]
    SPORT_FIELD_NUMBER: _ClassVar[int]
    PORT_FIELD_NUMBER: _ClassVar[int]
    TRAFFIC_CLASS_FIELD_NUMBER: _ClassVar[int]
    BASE_RTT_PS_FIELD_NUMBER: _ClassVar[int]
    BDP_BYTES_FIELD_NUMBER: _ClassVar[int]
    GATE_FIELD_NUMBER: _ClassVar[int]
    LIMIT_BPS_FIELD_NUMBER: _ClassVar[int]
    FIXED_IP_ID_FIELD_NUMBER: _ClassVar[int]
    COUNTED_FLOW_FIELD_NUMBER: _ClassVar[int]
    COUNTING_GATE_FIELD_NUMBER: _ClassVar[int]
    COUNTED_AT_ARRIVAL_FIELD_NUMBER: _ClassVar[int]
    WATCHED_FIELD_NUMBER: _ClassVar[int]
    IPV6_FIELD_NUMBER: _ClassVar[int]
    SCHEME_FIELD_NUMBER: _ClassVar[int]
    CONNECTION_FIELD_NUMBER: _ClassVar[int]
    MESSAGES_FIELD_NUMBER: _ClassVar[int]
    AWAITED_FROM_FIELD_NUMBER: _ClassVar[int]
    id: _containers.RepeatedScalarFieldContainer[int]
    start_ps: _containers.RepeatedScalarFieldContainer[int]
    src: _containers.RepeatedScalarFieldContainer[int]
    dst: _containers.RepeatedScalarFieldContainer[int]
    size_bytes: _containers.RepeatedScalarFieldContainer[int]
    sport: _containers.RepeatedScalarFieldContainer[int]
    port: _containers.RepeatedScalarFieldContainer[int]
    traffic_class: _containers.RepeatedScalarFieldContainer[int]
    base_rtt_ps: _containers.RepeatedScalarFieldContainer[int]
    bdp_bytes: _containers.RepeatedScalarFieldContainer[float]
    gate: _containers.RepeatedScalarFieldContainer[int]
    limit_bps: _containers.RepeatedScalarFieldContainer[int]
    fixed_ip_id: _containers.RepeatedScalarFieldContainer[int]
    counted_flow: _containers.RepeatedScalarFieldContainer[int]
    counting_gate: _containers.RepeatedScalarFieldContainer[int]
    counted_at_arrival: _containers.RepeatedScalarFieldContainer[bool]
    watched: _containers.RepeatedScalarFieldContainer[bool]
    ipv6: _containers.RepeatedScalarFieldContainer[bool]
    scheme: _containers.RepeatedScalarFieldContainer[int]
    connection: _containers.RepeatedScalarFieldContainer[int]
    messages: _containers.RepeatedScalarFieldContainer[int]
    awaited_from: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, id: _Optional[_Iterable[int]] = ..., start_ps: _Optional[_Iterable[int]] = ..., src: _Optional[_Iterable[int]] = ..., dst: _Optional[_Iterable[int]] = ..., size_bytes: _Optional[_Iterable[int]] = ..., sport: _Optional[_Iterable[int]] = ..., port: _Optional[_Iterable[int]] = ..., traffic_class: _Optional[_Iterable[int]] = ..., base_rtt_ps: _Optional[_Iterable[int]] = ..., bdp_bytes: _Optional[_Iterable[float]] = ..., gate: _Optional[_Iterable[int]] = ..., limit_bps: _Optional[_Iterable[int]] = ..., fixed_ip_id: _Optional[_Iterable[int]] = ..., counted_flow: _Optional[_Iterable[int]] = ..., counting_gate: _Optional[_Iterable[int]] = ..., counted_at_arrival: _Optional[_Iterable[bool]] = ..., watched: _Optional[_Iterable[bool]] = ..., ipv6: _Optional[_Iterable[bool]] = ..., scheme: _Optional[_Iterable[int]] = ..., connection: _Optional[_Iterable[int]] = ..., messages: _Optional[_Iterable[int]] = ..., awaited_from: _Optional[_Iterable[int]] = ...) -> None: ...

class WriteEntries(_message.Message):
    __slots__ = ("node", "table", "operation", "action", "count", "keys", "masks", "priority", "params")
    class KeysEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: bytes
        def __init__(self, key: _Optional[str] = ..., value: _Optional[bytes] = ...) -> None: ...
    class MasksEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: bytes
        def __init__(self, key: _Optional[str] = ..., value: _Optional[bytes] = ...) -> None: ...
    class ParamsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: bytes
        def __init__(self, key: _Optional[str] = ..., value: _Optional[bytes] = ...) -> None: ...
    NODE_FIELD_NUMBER: _ClassVar[int]
    TABLE_FIELD_NUMBER: _ClassVar[int]
    OPERATION_FIELD_NUMBER: _ClassVar[int]
    ACTION_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    KEYS_FIELD_NUMBER: _ClassVar[int]
    MASKS_FIELD_NUMBER: _ClassVar[int]
    PRIORITY_FIELD_NUMBER: _ClassVar[int]
    PARAMS_FIELD_NUMBER: _ClassVar[int]
    node: int
    table: str
    operation: int
    action: str
    count: int
    keys: _containers.ScalarMap[str, bytes]
    masks: _containers.ScalarMap[str, bytes]
    priority: bytes
    params: _containers.ScalarMap[str, bytes]
    def __init__(self, node: _Optional[int] = ..., table: _Optional[str] = ..., operation: _Optional[int] = ..., action: _Optional[str] = ..., count: _Optional[int] = ..., keys: _Optional[_Mapping[str, bytes]] = ..., masks: _Optional[_Mapping[str, bytes]] = ..., priority: _Optional[bytes] = ..., params: _Optional[_Mapping[str, bytes]] = ...) -> None: ...

class RegisterRange(_message.Message):
    __slots__ = ("node", "name", "first", "words", "words_per_row")
    NODE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    FIRST_FIELD_NUMBER: _ClassVar[int]
    WORDS_FIELD_NUMBER: _ClassVar[int]
    WORDS_PER_ROW_FIELD_NUMBER: _ClassVar[int]
    node: int
    name: str
    first: int
    words: int
    words_per_row: int
    def __init__(self, node: _Optional[int] = ..., name: _Optional[str] = ..., first: _Optional[int] = ..., words: _Optional[int] = ..., words_per_row: _Optional[int] = ...) -> None: ...

class ReadRegisters(_message.Message):
    __slots__ = ("ranges",)
    RANGES_FIELD_NUMBER: _ClassVar[int]
    ranges: _containers.RepeatedCompositeFieldContainer[RegisterRange]
    def __init__(self, ranges: _Optional[_Iterable[_Union[RegisterRange, _Mapping]]] = ...) -> None: ...

class RegisterRows(_message.Message):
    __slots__ = ("ranges",)
    class OfRange(_message.Message):
        __slots__ = ("indexes", "limbs", "limbs_per_row")
        INDEXES_FIELD_NUMBER: _ClassVar[int]
        LIMBS_FIELD_NUMBER: _ClassVar[int]
        LIMBS_PER_ROW_FIELD_NUMBER: _ClassVar[int]
        indexes: bytes
        limbs: bytes
        limbs_per_row: int
        def __init__(self, indexes: _Optional[bytes] = ..., limbs: _Optional[bytes] = ..., limbs_per_row: _Optional[int] = ...) -> None: ...
    RANGES_FIELD_NUMBER: _ClassVar[int]
    ranges: _containers.RepeatedCompositeFieldContainer[RegisterRows.OfRange]
    def __init__(self, ranges: _Optional[_Iterable[_Union[RegisterRows.OfRange, _Mapping]]] = ...) -> None: ...

class CancelDigests(_message.Message):
    __slots__ = ("words", "words_per_row", "counted_rows", "count_shift", "upstream_node", "upstream_first", "downstream_node", "downstream_first")
    WORDS_FIELD_NUMBER: _ClassVar[int]
    WORDS_PER_ROW_FIELD_NUMBER: _ClassVar[int]
    COUNTED_ROWS_FIELD_NUMBER: _ClassVar[int]
    COUNT_SHIFT_FIELD_NUMBER: _ClassVar[int]
    UPSTREAM_NODE_FIELD_NUMBER: _ClassVar[int]
    UPSTREAM_FIRST_FIELD_NUMBER: _ClassVar[int]
    DOWNSTREAM_NODE_FIELD_NUMBER: _ClassVar[int]
    DOWNSTREAM_FIRST_FIELD_NUMBER: _ClassVar[int]
    words: int
    words_per_row: int
    counted_rows: int
    count_shift: int
    upstream_node: _containers.RepeatedScalarFieldContainer[int]
    upstream_first: _containers.RepeatedScalarFieldContainer[int]
    downstream_node: _containers.RepeatedScalarFieldContainer[int]
    downstream_first: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, words: _Optional[int] = ..., words_per_row: _Optional[int] = ..., counted_rows: _Optional[int] = ..., count_shift: _Optional[int] = ..., upstream_node: _Optional[_Iterable[int]] = ..., upstream_first: _Optional[_Iterable[int]] = ..., downstream_node: _Optional[_Iterable[int]] = ..., downstream_first: _Optional[_Iterable[int]] = ...) -> None: ...

class CancelledDigests(_message.Message):
    __slots__ = ("packets",)
    PACKETS_FIELD_NUMBER: _ClassVar[int]
    packets: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, packets: _Optional[_Iterable[int]] = ...) -> None: ...

class ReadPauseCounters(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class PauseCounters(_message.Message):
    __slots__ = ("node", "port", "paused_ps", "watchdog_drops")
    NODE_FIELD_NUMBER: _ClassVar[int]
    PORT_FIELD_NUMBER: _ClassVar[int]
    PAUSED_PS_FIELD_NUMBER: _ClassVar[int]
    WATCHDOG_DROPS_FIELD_NUMBER: _ClassVar[int]
    node: _containers.RepeatedScalarFieldContainer[int]
    port: _containers.RepeatedScalarFieldContainer[int]
    paused_ps: _containers.RepeatedScalarFieldContainer[int]
    watchdog_drops: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, node: _Optional[_Iterable[int]] = ..., port: _Optional[_Iterable[int]] = ..., paused_ps: _Optional[_Iterable[int]] = ..., watchdog_drops: _Optional[_Iterable[int]] = ...) -> None: ...

class SetWire(_message.Message):
    __slots__ = ("node", "port", "loss", "down")
    NODE_FIELD_NUMBER: _ClassVar[int]
    PORT_FIELD_NUMBER: _ClassVar[int]
    LOSS_FIELD_NUMBER: _ClassVar[int]
    DOWN_FIELD_NUMBER: _ClassVar[int]
    node: int
    port: int
    loss: float
    down: bool
    def __init__(self, node: _Optional[int] = ..., port: _Optional[int] = ..., loss: _Optional[float] = ..., down: _Optional[bool] = ...) -> None: ...

class SetRate(_message.Message):
    __slots__ = ("node", "port", "rate_bps")
    NODE_FIELD_NUMBER: _ClassVar[int]
    PORT_FIELD_NUMBER: _ClassVar[int]
    RATE_BPS_FIELD_NUMBER: _ClassVar[int]
    node: int
    port: int
    rate_bps: float
    def __init__(self, node: _Optional[int] = ..., port: _Optional[int] = ..., rate_bps: _Optional[float] = ...) -> None: ...

class SlowDown(_message.Message):
    __slots__ = ("host", "factor")
    HOST_FIELD_NUMBER: _ClassVar[int]
    FACTOR_FIELD_NUMBER: _ClassVar[int]
    host: int
    factor: float
    def __init__(self, host: _Optional[int] = ..., factor: _Optional[float] = ...) -> None: ...

class SetBlackholes(_message.Message):
    __slots__ = ("node", "addresses")
    NODE_FIELD_NUMBER: _ClassVar[int]
    ADDRESSES_FIELD_NUMBER: _ClassVar[int]
    node: int
    addresses: _containers.RepeatedScalarFieldContainer[bytes]
    def __init__(self, node: _Optional[int] = ..., addresses: _Optional[_Iterable[bytes]] = ...) -> None: ...

class ListFlows(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class FlowPorts(_message.Message):
    __slots__ = ("id", "port", "src", "dst")
    ID_FIELD_NUMBER: _ClassVar[int]
    PORT_FIELD_NUMBER: _ClassVar[int]
    SRC_FIELD_NUMBER: _ClassVar[int]
    DST_FIELD_NUMBER: _ClassVar[int]
    id: _containers.RepeatedScalarFieldContainer[int]
    port: _containers.RepeatedScalarFieldContainer[int]
    src: _containers.RepeatedScalarFieldContainer[int]
    dst: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, id: _Optional[_Iterable[int]] = ..., port: _Optional[_Iterable[int]] = ..., src: _Optional[_Iterable[int]] = ..., dst: _Optional[_Iterable[int]] = ...) -> None: ...

class Run(_message.Message):
    __slots__ = ("until_ps", "max_events")
    UNTIL_PS_FIELD_NUMBER: _ClassVar[int]
    MAX_EVENTS_FIELD_NUMBER: _ClassVar[int]
    until_ps: int
    max_events: int
    def __init__(self, until_ps: _Optional[int] = ..., max_events: _Optional[int] = ...) -> None: ...

class StopFlows(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Report(_message.Message):
    __slots__ = ("reached", "transmissions", "frames_in_flight", "has_flows", "next_event_ps", "starts", "ends", "delays", "hop_delays", "pauses", "deadlocks", "stalls", "port_samples", "flow_samples", "clock_notices", "clock_samples", "clock_outages", "clock_syncs", "steps", "openings", "record_parts", "passages", "events", "delivered_bytes", "program_stopped")
    class Starts(_message.Message):
        __slots__ = ("id", "time_ps")
        ID_FIELD_NUMBER: _ClassVar[int]
        TIME_PS_FIELD_NUMBER: _ClassVar[int]
        id: _containers.RepeatedScalarFieldContainer[int]
        time_ps: _containers.RepeatedScalarFieldContainer[int]
        def __init__(self, id: _Optional[_Iterable[int]] = ..., time_ps: _Optional[_Iterable[int]] = ...) -> None: ...
    class Ends(_message.Message):
        __slots__ = ("id", "outcome", "end_ps", "acked_bytes", "resent_packets", "timeouts", "arrival_ps")
        ID_FIELD_NUMBER: _ClassVar[int]
        OUTCOME_FIELD_NUMBER: _ClassVar[int]
        END_PS_FIELD_NUMBER: _ClassVar[int]
        ACKED_BYTES_FIELD_NUMBER: _ClassVar[int]
        RESENT_PACKETS_FIELD_NUMBER: _ClassVar[int]
        TIMEOUTS_FIELD_NUMBER: _ClassVar[int]
        ARRIVAL_PS_FIELD_NUMBER: _ClassVar[int]
        id: _containers.RepeatedScalarFieldContainer[int]
        outcome: _containers.RepeatedScalarFieldContainer[int]
        end_ps: _containers.RepeatedScalarFieldContainer[int]
        acked_bytes: _containers.RepeatedScalarFieldContainer[int]
        resent_packets: _containers.RepeatedScalarFieldContainer[int]
        timeouts: _containers.RepeatedScalarFieldContainer[int]
        arrival_ps: _containers.RepeatedScalarFieldContainer[int]
        def __init__(self, id: _Optional[_Iterable[int]] = ..., outcome: _Optional[_Iterable[int]] = ..., end_ps: _Optional[_Iterable[int]] = ..., acked_bytes: _Optional[_Iterable[int]] = ..., resent_packets: _Optional[_Iterable[int]] = ..., timeouts: _Optional[_Iterable[int]] = ..., arrival_ps: _Optional[_Iterable[int]] = ...) -> None: ...
    class Steps(_message.Message):
        __slots__ = ("gate", "ready_ps", "start_ps", "stop_ps")
        GATE_FIELD_NUMBER: _ClassVar[int]
        READY_PS_FIELD_NUMBER: _ClassVar[int]
        START_PS_FIELD_NUMBER: _ClassVar[int]
        STOP_PS_FIELD_NUMBER: _ClassVar[int]
        gate: _containers.RepeatedScalarFieldContainer[int]
        ready_ps: _containers.RepeatedScalarFieldContainer[int]
        start_ps: _containers.RepeatedScalarFieldContainer[int]
        stop_ps: _containers.RepeatedScalarFieldContainer[int]
        def __init__(self, gate: _Optional[_Iterable[int]] = ..., ready_ps: _Optional[_Iterable[int]] = ..., start_ps: _Optional[_Iterable[int]] = ..., stop_ps: _Optional[_Iterable[int]] = ...) -> None: ...
    class Openings(_message.Message):
        __slots__ = ("gate", "shift_ps")
        GATE_FIELD_NUMBER: _ClassVar[int]
        SHIFT_PS_FIELD_NUMBER: _ClassVar[int]
        gate: _containers.RepeatedScalarFieldContainer[int]
        shift_ps: _containers.RepeatedScalarFieldContainer[int]
        def __init__(self, gate: _Optional[_Iterable[int]] = ..., shift_ps: _Optional[_Iterable[int]] = ...) -> None: ...
    class Delays(_message.Message):
        __slots__ = ("id", "paused_ps", "limited_ps", "held_ps", "port_ps", "recovery_ps")
        ID_FIELD_NUMBER: _ClassVar[int]
        PAUSED_PS_FIELD_NUMBER: _ClassVar[int]
        LIMITED_PS_FIELD_NUMBER: _ClassVar[int]
        HELD_PS_FIELD_NUMBER: _ClassVar[int]
        PORT_PS_FIELD_NUMBER: _ClassVar[int]
        RECOVERY_PS_FIELD_NUMBER: _ClassVar[int]
        id: _containers.RepeatedScalarFieldContainer[int]
        paused_ps: _containers.RepeatedScalarFieldContainer[int]
        limited_ps: _containers.RepeatedScalarFieldContainer[int]
        held_ps: _containers.RepeatedScalarFieldContainer[int]
        port_ps: _containers.RepeatedScalarFieldContainer[int]
        recovery_ps: _containers.RepeatedScalarFieldContainer[int]
        def __init__(self, id: _Optional[_Iterable[int]] = ..., paused_ps: _Optional[_Iterable[int]] = ..., limited_ps: _Optional[_Iterable[int]] = ..., held_ps: _Optional[_Iterable[int]] = ..., port_ps: _Optional[_Iterable[int]] = ..., recovery_ps: _Optional[_Iterable[int]] = ...) -> None: ...
    class HopDelays(_message.Message):
        __slots__ = ("id", "hop", "rate_code", "records", "queued", "held_ps")
        ID_FIELD_NUMBER: _ClassVar[int]
        HOP_FIELD_NUMBER: _ClassVar[int]
        RATE_CODE_FIELD_NUMBER: _ClassVar[int]
        RECORDS_FIELD_NUMBER: _ClassVar[int]
        QUEUED_FIELD_NUMBER: _ClassVar[int]
        HELD_PS_FIELD_NUMBER: _ClassVar[int]
        id: _containers.RepeatedScalarFieldContainer[int]
        hop: _containers.RepeatedScalarFieldContainer[int]
        rate_code: _containers.RepeatedScalarFieldContainer[int]
        records: _containers.RepeatedScalarFieldContainer[int]
        queued: _containers.RepeatedScalarFieldContainer[int]
        held_ps: _containers.RepeatedScalarFieldContainer[int]
        def __init__(self, id: _Optional[_Iterable[int]] = ..., hop: _Optional[_Iterable[int]] = ..., rate_code: _Optional[_Iterable[int]] = ..., records: _Optional[_Iterable[int]] = ..., queued: _Optional[_Iterable[int]] = ..., held_ps: _Optional[_Iterable[int]] = ...) -> None: ...
    class Passages(_message.Message):
        __slots__ = ("packet", "node", "port", "enter_ps", "leave_ps", "bytes")
        PACKET_FIELD_NUMBER: _ClassVar[int]
        NODE_FIELD_NUMBER: _ClassVar[int]
        PORT_FIELD_NUMBER: _ClassVar[int]
        ENTER_PS_FIELD_NUMBER: _ClassVar[int]
        LEAVE_PS_FIELD_NUMBER: _ClassVar[int]
        BYTES_FIELD_NUMBER: _ClassVar[int]
        packet: _containers.RepeatedScalarFieldContainer[int]
        node: _containers.RepeatedScalarFieldContainer[int]
        port: _containers.RepeatedScalarFieldContainer[int]
        enter_ps: _containers.RepeatedScalarFieldContainer[int]
        leave_ps: _containers.RepeatedScalarFieldContainer[int]
        bytes: _containers.RepeatedScalarFieldContainer[int]
        def __init__(self, packet: _Optional[_Iterable[int]] = ..., node: _Optional[_Iterable[int]] = ..., port: _Optional[_Iterable[int]] = ..., enter_ps: _Optional[_Iterable[int]] = ..., leave_ps: _Optional[_Iterable[int]] = ..., bytes: _Optional[_Iterable[int]] = ...) -> None: ...
    class Pauses(_message.Message):
        __slots__ = ("time_ps", "node", "port", "traffic_class", "paused")
        TIME_PS_FIELD_NUMBER: _ClassVar[int]
        NODE_FIELD_NUMBER: _ClassVar[int]
        PORT_FIELD_NUMBER: _ClassVar[int]
        TRAFFIC_CLASS_FIELD_NUMBER: _ClassVar[int]
        PAUSED_FIELD_NUMBER: _ClassVar[int]
        time_ps: _containers.RepeatedScalarFieldContainer[int]
        node: _containers.RepeatedScalarFieldContainer[int]
        port: _containers.RepeatedScalarFieldContainer[int]
        traffic_class: _containers.RepeatedScalarFieldContainer[int]
        paused: _containers.RepeatedScalarFieldContainer[int]
        def __init__(self, time_ps: _Optional[_Iterable[int]] = ..., node: _Optional[_Iterable[int]] = ..., port: _Optional[_Iterable[int]] = ..., traffic_class: _Optional[_Iterable[int]] = ..., paused: _Optional[_Iterable[int]] = ...) -> None: ...
    class Deadlocks(_message.Message):
        __slots__ = ("number", "node", "port", "traffic_class", "paused_at_ps")
        NUMBER_FIELD_NUMBER: _ClassVar[int]
        NODE_FIELD_NUMBER: _ClassVar[int]
        PORT_FIELD_NUMBER: _ClassVar[int]
        TRAFFIC_CLASS_FIELD_NUMBER: _ClassVar[int]
        PAUSED_AT_PS_FIELD_NUMBER: _ClassVar[int]
        number: _containers.RepeatedScalarFieldContainer[int]
        node: _containers.RepeatedScalarFieldContainer[int]
        port: _containers.RepeatedScalarFieldContainer[int]
        traffic_class: _containers.RepeatedScalarFieldContainer[int]
        paused_at_ps: _containers.RepeatedScalarFieldContainer[int]
        def __init__(self, number: _Optional[_Iterable[int]] = ..., node: _Optional[_Iterable[int]] = ..., port: _Optional[_Iterable[int]] = ..., traffic_class: _Optional[_Iterable[int]] = ..., paused_at_ps: _Optional[_Iterable[int]] = ...) -> None: ...
    class Stalls(_message.Message):
        __slots__ = ("id", "last_progress_ps", "node", "port", "cause")
        ID_FIELD_NUMBER: _ClassVar[int]
        LAST_PROGRESS_PS_FIELD_NUMBER: _ClassVar[int]
        NODE_FIELD_NUMBER: _ClassVar[int]
        PORT_FIELD_NUMBER: _ClassVar[int]
        CAUSE_FIELD_NUMBER: _ClassVar[int]
        id: _containers.RepeatedScalarFieldContainer[int]
        last_progress_ps: _containers.RepeatedScalarFieldContainer[int]
        node: _containers.RepeatedScalarFieldContainer[int]
        port: _containers.RepeatedScalarFieldContainer[int]
        cause: _containers.RepeatedScalarFieldContainer[int]
        def __init__(self, id: _Optional[_Iterable[int]] = ..., last_progress_ps: _Optional[_Iterable[int]] = ..., node: _Optional[_Iterable[int]] = ..., port: _Optional[_Iterable[int]] = ..., cause: _Optional[_Iterable[int]] = ...) -> None: ...
    class PortSamples(_message.Message):
        __slots__ = ("time_ps", "node", "port", "queue_bytes", "sent_millibytes", "paused_ps")
        TIME_PS_FIELD_NUMBER: _ClassVar[int]
        NODE_FIELD_NUMBER: _ClassVar[int]
        PORT_FIELD_NUMBER: _ClassVar[int]
        QUEUE_BYTES_FIELD_NUMBER: _ClassVar[int]
        SENT_MILLIBYTES_FIELD_NUMBER: _ClassVar[int]
        PAUSED_PS_FIELD_NUMBER: _ClassVar[int]
        time_ps: _containers.RepeatedScalarFieldContainer[int]
        node: _containers.RepeatedScalarFieldContainer[int]
        port: _containers.RepeatedScalarFieldContainer[int]
        queue_bytes: _containers.RepeatedScalarFieldContainer[int]
        sent_millibytes: _containers.RepeatedScalarFieldContainer[int]
        paused_ps: _containers.RepeatedScalarFieldContainer[int]
        def __init__(self, time_ps: _Optional[_Iterable[int]] = ..., node: _Optional[_Iterable[int]] = ..., port: _Optional[_Iterable[int]] = ..., queue_bytes: _Optional[_Iterable[int]] = ..., sent_millibytes: _Optional[_Iterable[int]] = ..., paused_ps: _Optional[_Iterable[int]] = ...) -> None: ...
    class FlowSamples(_message.Message):
        __slots__ = ("time_ps", "id", "rate_bps", "window_bytes", "acked_bytes", "rtt_ps")
        TIME_PS_FIELD_NUMBER: _ClassVar[int]
        ID_FIELD_NUMBER: _ClassVar[int]
        RATE_BPS_FIELD_NUMBER: _ClassVar[int]
        WINDOW_BYTES_FIELD_NUMBER: _ClassVar[int]
        ACKED_BYTES_FIELD_NUMBER: _ClassVar[int]
        RTT_PS_FIELD_NUMBER: _ClassVar[int]
        time_ps: _containers.RepeatedScalarFieldContainer[int]
        id: _containers.RepeatedScalarFieldContainer[int]
        rate_bps: _containers.RepeatedScalarFieldContainer[int]
        window_bytes: _containers.RepeatedScalarFieldContainer[int]
        acked_bytes: _containers.RepeatedScalarFieldContainer[int]
        rtt_ps: _containers.RepeatedScalarFieldContainer[int]
        def __init__(self, time_ps: _Optional[_Iterable[int]] = ..., id: _Optional[_Iterable[int]] = ..., rate_bps: _Optional[_Iterable[int]] = ..., window_bytes: _Optional[_Iterable[int]] = ..., acked_bytes: _Optional[_Iterable[int]] = ..., rtt_ps: _Optional[_Iterable[int]] = ...) -> None: ...
    class ClockNotices(_message.Message):
        __slots__ = ("time_ps", "node", "event", "port", "root", "gross", "synced_ps")
        TIME_PS_FIELD_NUMBER: _ClassVar[int]
        NODE_FIELD_NUMBER: _ClassVar[int]
        EVENT_FIELD_NUMBER: _ClassVar[int]
        PORT_FIELD_NUMBER: _ClassVar[int]
        ROOT_FIELD_NUMBER: _ClassVar[int]
        GROSS_FIELD_NUMBER: _ClassVar[int]
        SYNCED_PS_FIELD_NUMBER: _ClassVar[int]
        time_ps: _containers.RepeatedScalarFieldContainer[int]
        node: _containers.RepeatedScalarFieldContainer[int]
        event: _containers.RepeatedScalarFieldContainer[int]
        port: _containers.RepeatedScalarFieldContainer[int]
        root: _containers.RepeatedScalarFieldContainer[int]
        gross: _containers.RepeatedScalarFieldContainer[int]
        synced_ps: _containers.RepeatedScalarFieldContainer[int]
        def __init__(self, time_ps: _Optional[_Iterable[int]] = ..., node: _Optional[_Iterable[int]] = ..., event: _Optional[_Iterable[int]] = ..., port: _Optional[_Iterable[int]] = ..., root: _Optional[_Iterable[int]] = ..., gross: _Optional[_Iterable[int]] = ..., synced_ps: _Optional[_Iterable[int]] = ...) -> None: ...
    class ClockSamples(_message.Message):
        __slots__ = ("time_ps", "node", "root", "depth", "bound_ps", "worst_ps", "flags")
        TIME_PS_FIELD_NUMBER: _ClassVar[int]
        NODE_FIELD_NUMBER: _ClassVar[int]
        ROOT_FIELD_NUMBER: _ClassVar[int]
        DEPTH_FIELD_NUMBER: _ClassVar[int]
        BOUND_PS_FIELD_NUMBER: _ClassVar[int]
        WORST_PS_FIELD_NUMBER: _ClassVar[int]
        FLAGS_FIELD_NUMBER: _ClassVar[int]
        time_ps: _containers.RepeatedScalarFieldContainer[int]
        node: _containers.RepeatedScalarFieldContainer[int]
        root: _containers.RepeatedScalarFieldContainer[int]
        depth: _containers.RepeatedScalarFieldContainer[int]
        bound_ps: _containers.RepeatedScalarFieldContainer[int]
        worst_ps: _containers.RepeatedScalarFieldContainer[int]
        flags: _containers.RepeatedScalarFieldContainer[int]
        def __init__(self, time_ps: _Optional[_Iterable[int]] = ..., node: _Optional[_Iterable[int]] = ..., root: _Optional[_Iterable[int]] = ..., depth: _Optional[_Iterable[int]] = ..., bound_ps: _Optional[_Iterable[int]] = ..., worst_ps: _Optional[_Iterable[int]] = ..., flags: _Optional[_Iterable[int]] = ...) -> None: ...
    class ClockOutages(_message.Message):
        __slots__ = ("node", "start_ps", "stop_ps", "worst_ps", "flags")
        NODE_FIELD_NUMBER: _ClassVar[int]
        START_PS_FIELD_NUMBER: _ClassVar[int]
        STOP_PS_FIELD_NUMBER: _ClassVar[int]
        WORST_PS_FIELD_NUMBER: _ClassVar[int]
        FLAGS_FIELD_NUMBER: _ClassVar[int]
        node: _containers.RepeatedScalarFieldContainer[int]
        start_ps: _containers.RepeatedScalarFieldContainer[int]
        stop_ps: _containers.RepeatedScalarFieldContainer[int]
        worst_ps: _containers.RepeatedScalarFieldContainer[int]
        flags: _containers.RepeatedScalarFieldContainer[int]
        def __init__(self, node: _Optional[_Iterable[int]] = ..., start_ps: _Optional[_Iterable[int]] = ..., stop_ps: _Optional[_Iterable[int]] = ..., worst_ps: _Optional[_Iterable[int]] = ..., flags: _Optional[_Iterable[int]] = ...) -> None: ...
    class ClockSyncs(_message.Message):
        __slots__ = ("time_ps", "node", "before_ps", "after_ps", "correction_ps")
        TIME_PS_FIELD_NUMBER: _ClassVar[int]
        NODE_FIELD_NUMBER: _ClassVar[int]
        BEFORE_PS_FIELD_NUMBER: _ClassVar[int]
        AFTER_PS_FIELD_NUMBER: _ClassVar[int]
        CORRECTION_PS_FIELD_NUMBER: _ClassVar[int]
        time_ps: _containers.RepeatedScalarFieldContainer[int]
        node: _containers.RepeatedScalarFieldContainer[int]
        before_ps: _containers.RepeatedScalarFieldContainer[int]
        after_ps: _containers.RepeatedScalarFieldContainer[int]
        correction_ps: _containers.RepeatedScalarFieldContainer[int]
        def __init__(self, time_ps: _Optional[_Iterable[int]] = ..., node: _Optional[_Iterable[int]] = ..., before_ps: _Optional[_Iterable[int]] = ..., after_ps: _Optional[_Iterable[int]] = ..., correction_ps: _Optional[_Iterable[int]] = ...) -> None: ...
    REACHED_FIELD_NUMBER: _ClassVar[int]
    TRANSMISSIONS_FIELD_NUMBER: _ClassVar[int]
    FRAMES_IN_FLIGHT_FIELD_NUMBER: _ClassVar[int]
    HAS_FLOWS_FIELD_NUMBER: _ClassVar[int]
    NEXT_EVENT_PS_FIELD_NUMBER: _ClassVar[int]
    STARTS_FIELD_NUMBER: _ClassVar[int]
    ENDS_FIELD_NUMBER: _ClassVar[int]
    DELAYS_FIELD_NUMBER: _ClassVar[int]
    HOP_DELAYS_FIELD_NUMBER: _ClassVar[int]
    PAUSES_FIELD_NUMBER: _ClassVar[int]
    DEADLOCKS_FIELD_NUMBER: _ClassVar[int]
    STALLS_FIELD_NUMBER: _ClassVar[int]
    PORT_SAMPLES_FIELD_NUMBER: _ClassVar[int]
    FLOW_SAMPLES_FIELD_NUMBER: _ClassVar[int]
    CLOCK_NOTICES_FIELD_NUMBER: _ClassVar[int]
    CLOCK_SAMPLES_FIELD_NUMBER: _ClassVar[int]
    CLOCK_OUTAGES_FIELD_NUMBER: _ClassVar[int]
    CLOCK_SYNCS_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    OPENINGS_FIELD_NUMBER: _ClassVar[int]
    RECORD_PARTS_FIELD_NUMBER: _ClassVar[int]
    PASSAGES_FIELD_NUMBER: _ClassVar[int]
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    DELIVERED_BYTES_FIELD_NUMBER: _ClassVar[int]
    PROGRAM_STOPPED_FIELD_NUMBER: _ClassVar[int]
    reached: bool
    transmissions: int
    frames_in_flight: int
    has_flows: bool
    next_event_ps: int
    starts: Report.Starts
    ends: Report.Ends
    delays: Report.Delays
    hop_delays: Report.HopDelays
    pauses: Report.Pauses
    deadlocks: Report.Deadlocks
    stalls: Report.Stalls
    port_samples: Report.PortSamples
    flow_samples: Report.FlowSamples
    clock_notices: Report.ClockNotices
    clock_samples: Report.ClockSamples
    clock_outages: Report.ClockOutages
    clock_syncs: Report.ClockSyncs
    steps: Report.Steps
    openings: Report.Openings
    record_parts: bytes
    passages: Report.Passages
    events: int
    delivered_bytes: int
    program_stopped: bool
    def __init__(self, reached: _Optional[bool] = ..., transmissions: _Optional[int] = ..., frames_in_flight: _Optional[int] = ..., has_flows: _Optional[bool] = ..., next_event_ps: _Optional[int] = ..., starts: _Optional[_Union[Report.Starts, _Mapping]] = ..., ends: _Optional[_Union[Report.Ends, _Mapping]] = ..., delays: _Optional[_Union[Report.Delays, _Mapping]] = ..., hop_delays: _Optional[_Union[Report.HopDelays, _Mapping]] = ..., pauses: _Optional[_Union[Report.Pauses, _Mapping]] = ..., deadlocks: _Optional[_Union[Report.Deadlocks, _Mapping]] = ..., stalls: _Optional[_Union[Report.Stalls, _Mapping]] = ..., port_samples: _Optional[_Union[Report.PortSamples, _Mapping]] = ..., flow_samples: _Optional[_Union[Report.FlowSamples, _Mapping]] = ..., clock_notices: _Optional[_Union[Report.ClockNotices, _Mapping]] = ..., clock_samples: _Optional[_Union[Report.ClockSamples, _Mapping]] = ..., clock_outages: _Optional[_Union[Report.ClockOutages, _Mapping]] = ..., clock_syncs: _Optional[_Union[Report.ClockSyncs, _Mapping]] = ..., steps: _Optional[_Union[Report.Steps, _Mapping]] = ..., openings: _Optional[_Union[Report.Openings, _Mapping]] = ..., record_parts: _Optional[bytes] = ..., passages: _Optional[_Union[Report.Passages, _Mapping]] = ..., events: _Optional[int] = ..., delivered_bytes: _Optional[int] = ..., program_stopped: _Optional[bool] = ...) -> None: ...

class Capture(_message.Message):
    __slots__ = ("node", "port", "path")
    NODE_FIELD_NUMBER: _ClassVar[int]
    PORT_FIELD_NUMBER: _ClassVar[int]
    PATH_FIELD_NUMBER: _ClassVar[int]
    node: int
    port: int
    path: bytes
    def __init__(self, node: _Optional[int] = ..., port: _Optional[int] = ..., path: _Optional[bytes] = ...) -> None: ...

class RecordTruth(_message.Message):
    __slots__ = ("folder", "interval_ps", "lists_packets")
    FOLDER_FIELD_NUMBER: _ClassVar[int]
    INTERVAL_PS_FIELD_NUMBER: _ClassVar[int]
    LISTS_PACKETS_FIELD_NUMBER: _ClassVar[int]
    folder: bytes
    interval_ps: int
    lists_packets: bool
    def __init__(self, folder: _Optional[bytes] = ..., interval_ps: _Optional[int] = ..., lists_packets: _Optional[bool] = ...) -> None: ...

class FlushRecords(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class StartPlayer(_message.Message):
    __slots__ = ("since_ps", "until_ps", "every_ps", "nodes", "mtu_bytes")
    SINCE_PS_FIELD_NUMBER: _ClassVar[int]
    UNTIL_PS_FIELD_NUMBER: _ClassVar[int]
    EVERY_PS_FIELD_NUMBER: _ClassVar[int]
    NODES_FIELD_NUMBER: _ClassVar[int]
    MTU_BYTES_FIELD_NUMBER: _ClassVar[int]
    since_ps: int
    until_ps: int
    every_ps: int
    nodes: _containers.RepeatedScalarFieldContainer[bool]
    mtu_bytes: int
    def __init__(self, since_ps: _Optional[int] = ..., until_ps: _Optional[int] = ..., every_ps: _Optional[int] = ..., nodes: _Optional[_Iterable[bool]] = ..., mtu_bytes: _Optional[int] = ...) -> None: ...

class PlayPackets(_message.Message):
    __slots__ = ("time_ps", "host", "port", "ip_bytes", "header_bytes", "fate", "lost_node", "lost_port", "headers")
    TIME_PS_FIELD_NUMBER: _ClassVar[int]
    HOST_FIELD_NUMBER: _ClassVar[int]
    PORT_FIELD_NUMBER: _ClassVar[int]
    IP_BYTES_FIELD_NUMBER: _ClassVar[int]
    HEADER_BYTES_FIELD_NUMBER: _ClassVar[int]
    FATE_FIELD_NUMBER: _ClassVar[int]
    LOST_NODE_FIELD_NUMBER: _ClassVar[int]
    LOST_PORT_FIELD_NUMBER: _ClassVar[int]
    HEADERS_FIELD_NUMBER: _ClassVar[int]
    time_ps: _containers.RepeatedScalarFieldContainer[int]
    host: _containers.RepeatedScalarFieldContainer[int]
    port: _containers.RepeatedScalarFieldContainer[int]
    ip_bytes: _containers.RepeatedScalarFieldContainer[int]
    header_bytes: _containers.RepeatedScalarFieldContainer[int]
    fate: _containers.RepeatedScalarFieldContainer[int]
    lost_node: _containers.RepeatedScalarFieldContainer[int]
    lost_port: _containers.RepeatedScalarFieldContainer[int]
    headers: bytes
    def __init__(self, time_ps: _Optional[_Iterable[int]] = ..., host: _Optional[_Iterable[int]] = ..., port: _Optional[_Iterable[int]] = ..., ip_bytes: _Optional[_Iterable[int]] = ..., header_bytes: _Optional[_Iterable[int]] = ..., fate: _Optional[_Iterable[int]] = ..., lost_node: _Optional[_Iterable[int]] = ..., lost_port: _Optional[_Iterable[int]] = ..., headers: _Optional[bytes] = ...) -> None: ...

class CountPlayed(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class PlayedPackets(_message.Message):
    __slots__ = ("node", "port", "packets")
    NODE_FIELD_NUMBER: _ClassVar[int]
    PORT_FIELD_NUMBER: _ClassVar[int]
    PACKETS_FIELD_NUMBER: _ClassVar[int]
    node: _containers.RepeatedScalarFieldContainer[int]
    port: _containers.RepeatedScalarFieldContainer[int]
    packets: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, node: _Optional[_Iterable[int]] = ..., port: _Optional[_Iterable[int]] = ..., packets: _Optional[_Iterable[int]] = ...) -> None: ...

class RecordSeries(_message.Message):
    __slots__ = ("start_ps", "stop_ps", "period_ps", "node", "port")
    START_PS_FIELD_NUMBER: _ClassVar[int]
    STOP_PS_FIELD_NUMBER: _ClassVar[int]
    PERIOD_PS_FIELD_NUMBER: _ClassVar[int]
    NODE_FIELD_NUMBER: _ClassVar[int]
    PORT_FIELD_NUMBER: _ClassVar[int]
    start_ps: int
    stop_ps: int
    period_ps: int
    node: _containers.RepeatedScalarFieldContainer[int]
    port: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, start_ps: _Optional[int] = ..., stop_ps: _Optional[int] = ..., period_ps: _Optional[int] = ..., node: _Optional[_Iterable[int]] = ..., port: _Optional[_Iterable[int]] = ...) -> None: ...

class RecordTrace(_message.Message):
    __slots__ = ("path", "nodes", "labels", "payload_bytes", "pause_time", "timestamps")
    PATH_FIELD_NUMBER: _ClassVar[int]
    NODES_FIELD_NUMBER: _ClassVar[int]
    LABELS_FIELD_NUMBER: _ClassVar[int]
    PAYLOAD_BYTES_FIELD_NUMBER: _ClassVar[int]
    PAUSE_TIME_FIELD_NUMBER: _ClassVar[int]
    TIMESTAMPS_FIELD_NUMBER: _ClassVar[int]
    path: bytes
    nodes: _containers.RepeatedScalarFieldContainer[int]
    labels: _containers.RepeatedScalarFieldContainer[int]
    payload_bytes: int
    pause_time: int
    timestamps: bool
    def __init__(self, path: _Optional[bytes] = ..., nodes: _Optional[_Iterable[int]] = ..., labels: _Optional[_Iterable[int]] = ..., payload_bytes: _Optional[int] = ..., pause_time: _Optional[int] = ..., timestamps: _Optional[bool] = ...) -> None: ...

class RecordQueues(_message.Message):
    __slots__ = ("first_ps", "last_ps", "period_ps", "bin_bytes")
    FIRST_PS_FIELD_NUMBER: _ClassVar[int]
    LAST_PS_FIELD_NUMBER: _ClassVar[int]
    PERIOD_PS_FIELD_NUMBER: _ClassVar[int]
    BIN_BYTES_FIELD_NUMBER: _ClassVar[int]
    first_ps: int
    last_ps: int
    period_ps: int
    bin_bytes: int
    def __init__(self, first_ps: _Optional[int] = ..., last_ps: _Optional[int] = ..., period_ps: _Optional[int] = ..., bin_bytes: _Optional[int] = ...) -> None: ...

class CountQueues(_message.Message):
    __slots__ = ("time_ps",)
    TIME_PS_FIELD_NUMBER: _ClassVar[int]
    time_ps: int
    def __init__(self, time_ps: _Optional[int] = ...) -> None: ...

class QueueCounts(_message.Message):
    __slots__ = ("node", "port", "bin", "samples")
    NODE_FIELD_NUMBER: _ClassVar[int]
    PORT_FIELD_NUMBER: _ClassVar[int]
    BIN_FIELD_NUMBER: _ClassVar[int]
    SAMPLES_FIELD_NUMBER: _ClassVar[int]
    node: _containers.RepeatedScalarFieldContainer[int]
    port: _containers.RepeatedScalarFieldContainer[int]
    bin: _containers.RepeatedScalarFieldContainer[int]
    samples: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, node: _Optional[_Iterable[int]] = ..., port: _Optional[_Iterable[int]] = ..., bin: _Optional[_Iterable[int]] = ..., samples: _Optional[_Iterable[int]] = ...) -> None: ...

class DescribeThreads(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Threads(_message.Message):
    __slots__ = ("most_used", "time_shares", "saved_seconds")
    class TimeSharesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: int
        value: float
        def __init__(self, key: _Optional[int] = ..., value: _Optional[float] = ...) -> None: ...
    MOST_USED_FIELD_NUMBER: _ClassVar[int]
    TIME_SHARES_FIELD_NUMBER: _ClassVar[int]
    SAVED_SECONDS_FIELD_NUMBER: _ClassVar[int]
    most_used: int
    time_shares: _containers.ScalarMap[int, float]
    saved_seconds: float
    def __init__(self, most_used: _Optional[int] = ..., time_shares: _Optional[_Mapping[int, float]] = ..., saved_seconds: _Optional[float] = ...) -> None: ...

class CountRoundTrips(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class RoundTrips(_message.Message):
    __slots__ = ("least_ps", "most_ps", "packets")
    LEAST_PS_FIELD_NUMBER: _ClassVar[int]
    MOST_PS_FIELD_NUMBER: _ClassVar[int]
    PACKETS_FIELD_NUMBER: _ClassVar[int]
    least_ps: _containers.RepeatedScalarFieldContainer[int]
    most_ps: _containers.RepeatedScalarFieldContainer[int]
    packets: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, least_ps: _Optional[_Iterable[int]] = ..., most_ps: _Optional[_Iterable[int]] = ..., packets: _Optional[_Iterable[int]] = ...) -> None: ...

class AddClocks(_message.Message):
    __slots__ = ("nodes", "seed", "root", "origin_ps", "offset_ps", "epsilon_ps", "tolerance_ppb", "drift", "hop_ps", "noise_ps", "interval_ps", "timeout_ps", "election_ps", "recovery_ps", "replan_ps", "every_ps", "until_ps", "watched")
    NODES_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    ROOT_FIELD_NUMBER: _ClassVar[int]
    ORIGIN_PS_FIELD_NUMBER: _ClassVar[int]
    OFFSET_PS_FIELD_NUMBER: _ClassVar[int]
    EPSILON_PS_FIELD_NUMBER: _ClassVar[int]
    TOLERANCE_PPB_FIELD_NUMBER: _ClassVar[int]
    DRIFT_FIELD_NUMBER: _ClassVar[int]
    HOP_PS_FIELD_NUMBER: _ClassVar[int]
    NOISE_PS_FIELD_NUMBER: _ClassVar[int]
    INTERVAL_PS_FIELD_NUMBER: _ClassVar[int]
    TIMEOUT_PS_FIELD_NUMBER: _ClassVar[int]
    ELECTION_PS_FIELD_NUMBER: _ClassVar[int]
    RECOVERY_PS_FIELD_NUMBER: _ClassVar[int]
    REPLAN_PS_FIELD_NUMBER: _ClassVar[int]
    EVERY_PS_FIELD_NUMBER: _ClassVar[int]
    UNTIL_PS_FIELD_NUMBER: _ClassVar[int]
    WATCHED_FIELD_NUMBER: _ClassVar[int]
    nodes: _containers.RepeatedScalarFieldContainer[int]
    seed: int
    root: int
    origin_ps: int
    offset_ps: int
    epsilon_ps: int
    tolerance_ppb: int
    drift: float
    hop_ps: int
    noise_ps: int
    interval_ps: int
    timeout_ps: int
    election_ps: int
    recovery_ps: int
    replan_ps: int
    every_ps: int
    until_ps: int
    watched: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, nodes: _Optional[_Iterable[int]] = ..., seed: _Optional[int] = ..., root: _Optional[int] = ..., origin_ps: _Optional[int] = ..., offset_ps: _Optional[int] = ..., epsilon_ps: _Optional[int] = ..., tolerance_ppb: _Optional[int] = ..., drift: _Optional[float] = ..., hop_ps: _Optional[int] = ..., noise_ps: _Optional[int] = ..., interval_ps: _Optional[int] = ..., timeout_ps: _Optional[int] = ..., election_ps: _Optional[int] = ..., recovery_ps: _Optional[int] = ..., replan_ps: _Optional[int] = ..., every_ps: _Optional[int] = ..., until_ps: _Optional[int] = ..., watched: _Optional[_Iterable[int]] = ...) -> None: ...

class ConfigureClocks(_message.Message):
    __slots__ = ("plan", "patience_ps", "pardoned", "duties")
    class Role(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        MEMBER: _ClassVar[ConfigureClocks.Role]
        ROOT: _ClassVar[ConfigureClocks.Role]
        BACKUP_ROOT: _ClassVar[ConfigureClocks.Role]
        EVICTED: _ClassVar[ConfigureClocks.Role]
    MEMBER: ConfigureClocks.Role
    ROOT: ConfigureClocks.Role
    BACKUP_ROOT: ConfigureClocks.Role
    EVICTED: ConfigureClocks.Role
    class Source(_message.Message):
        __slots__ = ("port", "error_ps")
        PORT_FIELD_NUMBER: _ClassVar[int]
        ERROR_PS_FIELD_NUMBER: _ClassVar[int]
        port: int
        error_ps: int
        def __init__(self, port: _Optional[int] = ..., error_ps: _Optional[int] = ...) -> None: ...
    class Duty(_message.Message):
        __slots__ = ("node", "role", "is_protected", "parent", "backup")
        NODE_FIELD_NUMBER: _ClassVar[int]
        ROLE_FIELD_NUMBER: _ClassVar[int]
        IS_PROTECTED_FIELD_NUMBER: _ClassVar[int]
        PARENT_FIELD_NUMBER: _ClassVar[int]
        BACKUP_FIELD_NUMBER: _ClassVar[int]
        node: int
        role: ConfigureClocks.Role
        is_protected: bool
        parent: ConfigureClocks.Source
        backup: ConfigureClocks.Source
        def __init__(self, node: _Optional[int] = ..., role: _Optional[_Union[ConfigureClocks.Role, str]] = ..., is_protected: _Optional[bool] = ..., parent: _Optional[_Union[ConfigureClocks.Source, _Mapping]] = ..., backup: _Optional[_Union[ConfigureClocks.Source, _Mapping]] = ...) -> None: ...
    PLAN_FIELD_NUMBER: _ClassVar[int]
    PATIENCE_PS_FIELD_NUMBER: _ClassVar[int]
    PARDONED_FIELD_NUMBER: _ClassVar[int]
    DUTIES_FIELD_NUMBER: _ClassVar[int]
    plan: int
    patience_ps: int
    pardoned: bool
    duties: _containers.RepeatedCompositeFieldContainer[ConfigureClocks.Duty]
    def __init__(self, plan: _Optional[int] = ..., patience_ps: _Optional[int] = ..., pardoned: _Optional[bool] = ..., duties: _Optional[_Iterable[_Union[ConfigureClocks.Duty, _Mapping]]] = ...) -> None: ...

class ReadClocks(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ClockReadings(_message.Message):
    __slots__ = ("node", "time_ps", "root", "reign", "flags", "worst_ps", "jumps_ps")
    NODE_FIELD_NUMBER: _ClassVar[int]
    TIME_PS_FIELD_NUMBER: _ClassVar[int]
    ROOT_FIELD_NUMBER: _ClassVar[int]
    REIGN_FIELD_NUMBER: _ClassVar[int]
    FLAGS_FIELD_NUMBER: _ClassVar[int]
    WORST_PS_FIELD_NUMBER: _ClassVar[int]
    JUMPS_PS_FIELD_NUMBER: _ClassVar[int]
    node: _containers.RepeatedScalarFieldContainer[int]
    time_ps: _containers.RepeatedScalarFieldContainer[int]
    root: _containers.RepeatedScalarFieldContainer[int]
    reign: _containers.RepeatedScalarFieldContainer[int]
    flags: _containers.RepeatedScalarFieldContainer[int]
    worst_ps: _containers.RepeatedScalarFieldContainer[int]
    jumps_ps: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, node: _Optional[_Iterable[int]] = ..., time_ps: _Optional[_Iterable[int]] = ..., root: _Optional[_Iterable[int]] = ..., reign: _Optional[_Iterable[int]] = ..., flags: _Optional[_Iterable[int]] = ..., worst_ps: _Optional[_Iterable[int]] = ..., jumps_ps: _Optional[_Iterable[int]] = ...) -> None: ...

class DisturbClock(_message.Message):
    __slots__ = ("node", "step_ps", "excess_ppb")
    NODE_FIELD_NUMBER: _ClassVar[int]
    STEP_PS_FIELD_NUMBER: _ClassVar[int]
    EXCESS_PPB_FIELD_NUMBER: _ClassVar[int]
    node: int
    step_ps: int
    excess_ppb: int
    def __init__(self, node: _Optional[int] = ..., step_ps: _Optional[int] = ..., excess_ppb: _Optional[int] = ...) -> None: ...

class CloseClocks(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...
