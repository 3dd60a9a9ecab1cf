# Each directory includes only those before it.
subdir('stream')
subdir('fd')
subdir('net')
subdir('fs')
subdir('process')
