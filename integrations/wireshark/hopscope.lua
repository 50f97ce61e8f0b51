-- Dissects hopscope's tag, INT, sweeps and sync messages, as docs/wire-format.md has them. Copy it to
-- ~/.local/lib/wireshark/plugins/, or run: tshark -X lua_script:hopscope.lua -r CAPTURE

local TAG_PROTO, INT_PORT, ROCE_PORT, SWEEP_TYPE = 253, 14791, 4791, 0x88b5
local TAG_BYTES, INT_BYTES, HOP_BYTES, SWEEP_BYTES, WORD_BYTES = 12, 4, 8, 20, 16
local INT_MAGIC = 0xc7
local ACKNOWLEDGE, BTH_BYTES, AETH_BYTES, SACK_BYTES = 0x11, 12, 4, 8
local SYNC_TYPE, SYNC_BYTES = 0x88b6, 40
local OPERATIONS = { [0] = "probe", "read", "clear", "read wide", "clear wide" }
local REGISTERS = { [0] = "latest_arrival", "digests", "strays", "serials", "flow_filter",
                    "flow_table", "port_counters", "queue_mirrors", "delays", "dahu_loads" }

local data = Dissector.get("data")
local fragment_offset = Field.new("ip.frag_offset")

-- A layout has, for each field: its name, label, first byte, bytes, and a mask or names of values.
local function declare(protocol, prefix, layout)
  local kinds = { "uint8", "uint16", nil, "uint32", [6] = "uint64", [8] = "uint64" }
  for _, entry in ipairs(layout) do
    entry.field = ProtoField[kinds[entry[4]]](prefix .. entry[1], entry[2], base.DEC, entry.names, entry.mask)
    protocol.fields[prefix .. entry[1]] = entry.field
  end
  return function(tree, bytes, at)
    for _, entry in ipairs(layout) do
      tree:add(entry.field, bytes(at + entry[3], entry[4]))
    end
  end
end

local function hand_on(dissector, bytes, at, info, tree)
  if at < bytes:len() then
    (dissector or data):call(bytes(at):tvb(), info, tree)
  end
end

local tag = Proto("hopscope_tag", "hopscope LossRadar tag")
local add_tag = declare(tag, "hopscope.tag.", {
  { "next_proto", "Next protocol", 0, 1 },
  { "ttl", "TTL at the meter", 1, 1 },
  { "meter", "Meter", 2, 2 },
  { "epoch", "Epoch", 4, 2 },
  { "serial", "Serial", 6, 2 },
  { "time", "Time", 8, 4 },
})

function tag.dissector(bytes, info, tree)
  if bytes:len() < TAG_BYTES then return 0 end
  info.cols.protocol = "hopscope"
  add_tag(tree:add(tag, bytes(0, TAG_BYTES)), bytes, 0)
  local offset = fragment_offset()
  local carried = DissectorTable.get("ip.proto"):get_dissector(bytes(0, 1):uint())
  -- What a switch did not take for a tag is behind this one, and is no tag here either.
  if (offset and offset.value > 0) or bytes(0, 1):uint() == TAG_PROTO then carried = nil end
  -- A carried dissector may throw at a short snap length, and has shown that itself.
  pcall(hand_on, carried, bytes, TAG_BYTES, info, tree)
  return bytes:len()
end

local int = Proto("hopscope_int", "hopscope INT")
local add_int = declare(int, "hopscope.int.", {
  { "count", "Records", 0, 2, mask = 0xf000 },
  { "path", "Path id, entropy, or PINT's code", 0, 2, mask = 0x0fff },
  { "trimmed", "Trimmed", 2, 1, mask = 0x80 },
  { "trimmable", "May be trimmed", 2, 1, mask = 0x40 },
  { "has_entropy", "The source port has the entropy XORed in", 2, 1, mask = 0x20 },
  { "names_links", "Records name their links", 2, 1, mask = 0x10 },
  { "pint", "PINT", 2, 1, mask = 0x08 },
  { "no_room", "A hop had no room", 2, 1, mask = 0x04 },
  { "too_long", "The path was too long", 2, 1, mask = 0x02 },
  { "echo", "Echo", 2, 1, mask = 0x01 },
})
local add_hop = declare(int, "hopscope.int.", {
  { "rate_code", "Rate code", 0, 1, mask = 0xf0 },
  { "time", "Time", 0, 4, mask = 0x0ffffff0 },
  { "tx", "Transmitted bytes, in units", 2, 4, mask = 0x000fffff },
  { "queue", "Queue, in units", 6, 2 },
})

local add_link_hop = declare(int, "hopscope.int.named.", {
  { "rate_code", "Rate code", 0, 1, mask = 0xf0 },
  { "link", "Link", 0, 4, mask = 0x0fffc000 },
  { "time", "Time", 2, 4, mask = 0x3fffe000 },
  { "tx", "Transmitted bytes, in units", 4, 4, mask = 0x1ffff000 },
  { "queue", "Queue, in units", 6, 2, mask = 0x0fff },
})
local add_sack = declare(int, "hopscope.sack.", {
  { "was_trimmed", "That packet was trimmed", 0, 1, mask = 0x01 },
  { "psn", "Packet that it answers", 0, 4, mask = 0x00ffffff },
  { "earlier", "Earlier packets that have arrived", 4, 4 },
})

function int.dissector(bytes, info, tree)
  if bytes:len() < INT_BYTES or bytes(3, 1):uint() ~= INT_MAGIC then return 0 end
  info.cols.protocol = "hopscope"
  local count = bytes(0, 1):bitfield(0, 4)
  local length = INT_BYTES + count * HOP_BYTES
  local subtree = tree:add(int, bytes(0, math.min(length, bytes:len())))
  add_int(subtree, bytes, 0)
  for number = 1, count do
    local at = INT_BYTES + (number - 1) * HOP_BYTES
    if at + HOP_BYTES > bytes:len() then break end
    local add = bytes(2, 1):bitfield(3) == 1 and add_link_hop or add_hop
    add(subtree:add(bytes(at, HOP_BYTES), "Hop " .. count + 1 - number), bytes, at)
  end
  local sack_at = length + BTH_BYTES + AETH_BYTES
  if sack_at + SACK_BYTES <= bytes:len() and bytes(length, 1):uint() == ACKNOWLEDGE
      and bytes(length + 8, 1):bitfield(2) == 1 then
    add_sack(subtree:add(bytes(sack_at, SACK_BYTES), "Selective acknowledgement"), bytes, sack_at)
  end
  local roce = DissectorTable.get("udp.port"):get_dissector(ROCE_PORT)
  pcall(hand_on, roce, bytes, length, info, tree)
  return bytes:len()
end

-- Wireshark goes by the lower UDP port, and a sprayed source port may be another protocol's.
local second_look = Proto("hopscope_sprayed", "hopscope INT behind another protocol's port")
local port, payload = Field.new("udp.dstport"), Field.new("udp.payload")
local count = Field.new("hopscope.int.count")

function second_look.dissector(_, info, tree)
  if port() and port().value == INT_PORT and payload() and not count() then
    int.dissector:call(payload().range:tvb(), info, tree)
  end
end
register_postdissector(second_look)

local sweep = Proto("hopscope_sweep", "hopscope sweep")
local add_sweep = declare(sweep, "hopscope.sweep.", {
  { "operation", "Operation", 0, 1, names = OPERATIONS },
  { "register", "Register", 1, 1, names = REGISTERS },
  { "epoch", "Live epoch", 2, 2 },
  { "index", "First word", 4, 4 },
  { "boot", "Boot", 8, 4 },
  { "time", "Time, in ns", 12, 8 },
})
local word = ProtoField.bytes("hopscope.sweep.word", "Word")
sweep.fields.word = word

function sweep.dissector(bytes, info, tree)
  if bytes:len() < SWEEP_BYTES then return 0 end
  local operation, subtree = OPERATIONS[bytes(0, 1):uint()], tree:add(sweep, bytes())
  info.cols.protocol = "hopscope"
  info.cols.info = string.format("Sweep: %s %s from word %d", operation or "?",
                                 REGISTERS[bytes(1, 1):uint()] or "?", bytes(4, 4):uint())
  add_sweep(subtree, bytes, 0)
  -- A request has no words, though it may have padding.
  local words = ({ read = 16, ["read wide"] = 128 })[operation] or 0
  if bytes:len() >= SWEEP_BYTES + words * WORD_BYTES then
    for number = 0, words - 1 do
      subtree:add(word, bytes(SWEEP_BYTES + number * WORD_BYTES, WORD_BYTES))
    end
  end
  return bytes:len()
end

local sync = Proto("hopscope_sync", "hopscope Sundial message")
local add_sync = declare(sync, "hopscope.sync.", {
  { "reign", "Reign", 0, 4 },
  { "round", "Round", 4, 6 },
  { "depth", "Sender's depth", 10, 2 },
  { "root", "Root", 12, 4 },
  { "root_since", "Root since reign", 16, 4 },
  { "time", "Time, in ps", 24, 8 },
  { "epsilon", "Bound, in ps", 32, 8 },
})

function sync.dissector(bytes, info, tree)
  if bytes:len() < SYNC_BYTES then return 0 end
  info.cols.protocol, info.cols.info = "hopscope", "Sync"
  add_sync(tree:add(sync, bytes(0, SYNC_BYTES)), bytes, 0)
  return bytes:len()
end

DissectorTable.get("ethertype"):add(SYNC_TYPE, sync)
DissectorTable.get("ip.proto"):add(TAG_PROTO, tag)
DissectorTable.get("udp.port"):add(INT_PORT, int)
DissectorTable.get("ethertype"):add(SWEEP_TYPE, sweep)
