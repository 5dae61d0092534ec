# The layout that libkerf-ctf writes. Whole, byte-aligned fields let barectf use memcpy().
--- !<tag:barectf.org,2020/3/config>
trace:
  type:
    native-byte-order: little-endian
    clock-types:
      ns:
        $c-type: uint64_t
    data-stream-types:
      default:
        $is-default: true
        $default-clock-type-name: ns
        $features:
          event-record:
            type-id-field-type: {class: unsigned-integer, size: 32, alignment: 8}
            timestamp-field-type: {class: unsigned-integer, size: 64, alignment: 8}
        event-record-types:
          tick:
            payload-field-type:
              class: structure
              members:
                - value:
                    field-type: {class: unsigned-integer, size: 64, alignment: 8}
