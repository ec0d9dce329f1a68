import { useMutation, useQuery, useQueryClient } from "@tanstack/react-query";
import { Upload } from "lucide-react";

import { useRights } from "../../access/session";
import { api, body } from "../../api/client";
import { Setting } from "../../ui/fields";
import { plural } from "../../ui/format";
import { Loaded, Refusal } from "../../ui/states";

export function PriceFile() {
  const { isServerAdmin } = useRights();
  const queries = useQueryClient();
  const status = useQuery({
    queryKey: ["prices"],
    queryFn: () => body(api.GET("/api/v1/prices")),
    refetchInterval: ({ state }) => Boolean(state.data?.tasks_to_reprice) && 1000,
  });
  const loading = useMutation({
    mutationFn: (file: File | undefined) =>
      body(file ? api.PUT("/api/v1/prices", { body: {}, bodySerializer: () => file }) : api.DELETE("/api/v1/prices")),
    onSuccess: () => queries.invalidateQueries(),
  });
  return (
    <Setting
      title="Price list"
      about="For every project. Load a newer data.json of genai-prices to price models that came out after this build."
    >
      <Loaded query={status}>
        {({ from_file, tasks_to_reprice }) => (
          <>
            <p role="status">
              {from_file ? "A loaded file is in use." : "The bundled prices are in use."}{" "}
              <span className="soft">
                {tasks_to_reprice > 0
                  ? `Pricing again: ${plural(tasks_to_reprice, "task")} to go.`
                  : "Every stored task is up to date."}
              </span>
            </p>
            {isServerAdmin && (
              <div className="row wrap">
                <label className="button">
                  <Upload /> Load a price file
                  <input
                    className="unseen"
                    type="file"
                    accept=".json"
                    onChange={({ target }) => {
                      if (target.files?.[0]) loading.mutate(target.files[0]);
                      target.value = "";
                    }}
                  />
                </label>
                {from_file && (
                  <button className="button" onClick={() => loading.mutate(undefined)}>
                    Use the bundled prices
                  </button>
                )}{" "}
              </div>
            )}
          </>
        )}
      </Loaded>
      <Refusal error={loading.error} />
    </Setting>
  );
}
