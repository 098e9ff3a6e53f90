import { render } from "preact";
import { App } from "./shell/app";
import { ignoreDoubleClicks } from "./shell/double-clicks";
import { startKeys } from "./shell/keys";
import { startRouter } from "./shell/router";
import { startSession } from "./shell/sign-in";
import { restoreTheme } from "./shell/theme";

restoreTheme();
startRouter();
startKeys();
ignoreDoubleClicks();
startSession();
document.body.replaceChildren();
render(<App />, document.body);
