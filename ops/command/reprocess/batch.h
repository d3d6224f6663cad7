/* `sandpool batch`: run one new program on each of many stored conversations. */
#pragma once

int batch_main(int argc, char **argv);
