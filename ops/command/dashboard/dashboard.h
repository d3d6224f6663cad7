/* `sandpool dashboard`: the page, the snapshot and the metrics over HTTP. It keeps no state. */
#pragma once

int dashboard_main(int argc, char **argv);
