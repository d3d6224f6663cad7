# shellcheck shell=bash

describe() {
    in_image ruby -rjson -e 'puts({version: RUBY_VERSION, libraries: {}}.to_json)'
}
