"""One module for each resource. `index` lists their routers."""
