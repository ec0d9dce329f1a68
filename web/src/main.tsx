import "@fontsource-variable/inter/wght.css";
import "@fontsource-variable/jetbrains-mono/wght.css";
import "./styles/tokens.css";
import "./styles/base.css";
import "./styles/controls.css";
import "./styles/surfaces.css";
import "./styles/forms.css";

import { QueryClient, QueryClientProvider } from "@tanstack/react-query";
import { StrictMode, Suspense } from "react";
import { createRoot } from "react-dom/client";
import { BrowserRouter } from "react-router";

import { Gate } from "./access/Gate";
import { ApiError } from "./api/client";
import { App } from "./app/App";

const mayPass = (error: Error) => error instanceof ApiError && ["unreachable", "unavailable"].includes(error.code);

const queries = new QueryClient({
  defaultOptions: {
    // The server is often on this machine, so it matters little whether the browser thinks it is online.
    queries: { networkMode: "always", staleTime: 2000, retry: (failures, error) => failures < 1 && mayPass(error) },
    mutations: { networkMode: "always" },
  },
});

createRoot(document.getElementById("root") as HTMLElement).render(
  <StrictMode>
    <QueryClientProvider client={queries}>
      <BrowserRouter>
        <Suspense>
          <Gate>
            <App />
          </Gate>
        </Suspense>
      </BrowserRouter>
    </QueryClientProvider>
  </StrictMode>,
);
