# barectf's description of what firmware.c writes.
--- !<tag:barectf.org,2020/3/config>
trace:
  type:
    $include: [stdint.yaml, stdreal.yaml]
    native-byte-order: little-endian
    clock-types:
      timer: {frequency: 32768, offset: {seconds: 1700000000}, $c-type: uint64_t}
    data-stream-types:
      default:
        $is-default: true
        $default-clock-type-name: timer
        event-record-types:
          reading:
            payload-field-type:
              class: structure
              members:
                - flags: {field-type: {class: unsigned-integer, size: 3}}
                - volts: float
                - sensor: {field-type: {class: string}}
                - samples: {field-type: {class: dynamic-array, element-field-type: int16}}
