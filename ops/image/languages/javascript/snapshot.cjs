// What the start-up snapshot holds. Debian's Node has neither a snapshot nor a code cache of its
// own, so it would compile each of these from source at every start.
// Leave zlib out: with it in the snapshot, the first full garbage collection crashes.
"use strict";

const modules = `assert buffer events fs fs/promises net os path stream stream/promises
  string_decoder timers/promises url util vm internal/modules/esm/loader
  internal/modules/esm/resolve internal/modules/esm/module_job internal/modules/esm/module_map
  internal/modules/esm/load internal/modules/esm/translators`;

for (const name of modules.split(/\s+/)) require(name);
