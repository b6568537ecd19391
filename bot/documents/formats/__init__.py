"""One reader for each kind of file. Only a worker process imports these: their libraries are heavy."""
