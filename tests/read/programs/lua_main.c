/* Runs the Lua script that its argument names. */
#include <stdio.h>

#include "lauxlib.h"
#include "lualib.h"

int main(int count, char **args) {
    lua_State *lua = luaL_newstate();
    luaL_openlibs(lua);
    int failed = luaL_dofile(lua, args[count - 1]);
    if (failed) fprintf(stderr, "%s\n", lua_tostring(lua, -1));
    lua_close(lua);
    return failed;
}
