#include "common/protocol/node_description.h"

#include "common/protocol/wire.h"

void node_description_encode(struct buffer *out, const struct node_description *node)
{
    AUTO_ARENA struct arena arena = {0};
    struct value *map = value_new(&arena, VALUE_MAP);
    value_set_str(map, "name", node->name);
    value_set_str(map, "machine", node->machine);
    value_set_str(map, "version", node->version);
    value_set_int(map, "workers", node->workers);
    value_set_int(map, "clerks", node->clerks);
    if (node->uses_gvisor)
        value_set_bool(map, "gvisor", true);
    wire_encode(out, map);
}

void node_description_decode(struct node_description *node, const struct value *map)
{
    *node = (struct node_description){
        .name = value_get_str(map, "name"),
        .machine = value_get_str(map, "machine"),
        .version = value_get_str(map, "version"),
        .workers = value_get_int(map, "workers", 0),
        .clerks = value_get_int(map, "clerks", 0),
        .uses_gvisor = value_get_bool(map, "gvisor", false),
        .draining = value_get_bool(map, "draining", false),
    };
}
