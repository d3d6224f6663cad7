# shellcheck shell=sh
# What a program would do without `view`: LibreOffice's own launcher, which has no ready profile,
# and poppler at the pool's resolution. The argument is the slide's number.
/usr/lib/libreoffice/program/soffice --headless --convert-to pdf deck.pptx >/dev/null 2>&1 &&
    pdftoppm -png -r 144 -f "$1" -l "$1" -singlefile deck.pdf slide
