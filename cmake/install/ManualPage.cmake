# Writes the manual page `page` from what `command --help` prints, so that the two cannot disagree.
execute_process(COMMAND ${command} --help OUTPUT_VARIABLE text COMMAND_ERROR_IS_FATAL ANY)

string(REPLACE "\\" "\\e" text "${text}")
string(REPLACE "-" "\\-" text "${text}")

# An indented line is a term. Its description follows two spaces, or on lines indented further.
string(REGEX REPLACE "\n\n([^ \n][^\n]*):\n" "\n.SS \\1\n" text "${text}")
string(REGEX REPLACE "\n   +" "\n\\\\&" text "${text}")
string(REGEX REPLACE "\n  ([^ \n]+( [^ \n]+)*)" "\n.TP\n.B \\1" text "${text}")
string(REGEX REPLACE "  +" "\n\\\\&" text "${text}")
string(REPLACE "\n\n.TP" "\n.TP" text "${text}")
string(REPLACE "\n\n" "\n.PP\n" text "${text}")

file(WRITE ${page} ".TH ILIUM 1 \"\" \"Ilium ${version}\"
.SH NAME
ilium \\- solve sparse linear systems
.SH SYNOPSIS
.B ilium
.BR solve | analyze | generate
.IR ARGUMENT ...
.SH DESCRIPTION
${text}.SH EXAMPLES
.EX
ilium solve A.mtx \\-b b.mtx \\-o x.mtx
ilium generate poisson3d 40 | ilium solve \\- \\-\\-json
.EE
.SH SEE ALSO
The manual in share/doc/ilium, and ilium.h for the library.
")
